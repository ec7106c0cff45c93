"""Which operation carries out each kind of request."""

from collections.abc import Callable
from typing import Any

from wardfs.messages import (
    Message,
    alerts,
    apply,
    carry,
    history,
    keys,
    leases,
    peers,
    provenance,
    requests,
    upkeep,
    views,
)
from wardfs.messages import standing as standing_messages
from wardfs.messages.digest import TakeDigest
from wardfs.messages.excerpts import TakeExcerpt
from wardfs.messages.metrics import Measure
from wardfs.messages.relocation import Relocate
from wardfs.operations import (
    applying,
    editing,
    exporting,
    health,
    leasing,
    measuring,
    receivers,
    relocating,
    repairing,
    status,
    stopping,
    weave,
)
from wardfs.operations import keys as key_operations
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.digest import gathering
from wardfs.operations.history import (
    audit_records,
    browsing,
    excerpts,
    lease_changes,
    log,
    pruning,
    restoring,
    showing,
)
from wardfs.operations.history.provenance import blame, undoing
from wardfs.operations.review import approving, batches, proposals, splitting, standing, suggestions
from wardfs.operations.upkeep import backups
from wardfs.operations.verify import checkpoints, problems

HANDLERS: dict[type[Message], Callable[[Call, Any], Done | Steps]] = {
    requests.Status: status.status,
    Measure: measuring.measure,
    requests.Explain: status.explain,
    requests.Thread: status.thread,
    requests.Unmount: stopping.stop,
    requests.Restart: stopping.restart,
    requests.Unprotect: stopping.unprotect,
    requests.Put: editing.put,
    requests.Remove: editing.remove,
    requests.Losses: editing.policy_losses,
    apply.Apply: applying.apply_parcel,
    leases.AsOwner: leasing.as_owner,
    leases.Unlock: leasing.unlock,
    leases.Lock: leasing.lock,
    leases.Summarize: leasing.summarize,
    leases.SeenByOwner: leasing.seen_by_owner,
    leases.UndoLease: lease_changes.undo,
    leases.PlanUndoLease: lease_changes.undo,
    requests.Snap: repairing.snap,
    requests.Repair: repairing.repair,
    views.Adopt: repairing.repair,
    requests.Reweave: repairing.reweave,
    views.RepairMany: repairing.repair_many,
    requests.Proposals: proposals.list_proposals,
    requests.Proposal: proposals.detail,
    requests.Sides: proposals.sides_of,
    requests.Rehearse: proposals.rehearse,
    requests.Approve: approving.approve,
    views.ApproveMany: batches.approve_many,
    requests.Amend: approving.amend,
    requests.Reject: approving.reject,
    requests.Split: splitting.split,
    standing_messages.Standing: standing.list_standing,
    standing_messages.Revoke: standing.revoke,
    peers.Suggest: suggestions.suggest,
    peers.Trace: suggestions.trace,
    history.Log: log.log,
    TakeExcerpt: excerpts.take,
    history.AuditRecords: audit_records.records,
    history.Show: showing.show,
    history.RefusedText: showing.refused_text,
    provenance.Blame: blame.blame,
    provenance.PlanUndo: undoing.plan,
    provenance.Undo: undoing.undo,
    history.Diff: showing.diff,
    history.Restore: restoring.restore,
    history.PlanRestore: restoring.restore,
    history.Prune: pruning.prune,
    history.PlanPrune: pruning.prune,
    history.Verify: problems.verify,
    history.TakeCheckpoint: checkpoints.take,
    views.Search: browsing.search,
    views.Chain: browsing.check_chain,
    views.Timeline: browsing.timeline,
    views.Pulse: health.pulse,
    views.Absences: browsing.absences,
    views.Weave: weave.weave,
    views.Threads: weave.threads_of,
    carry.Backup: exporting.note_backup,
    upkeep.ScheduleBackups: backups.schedule,
    upkeep.CheckBackups: backups.check,
    carry.Export: exporting.export,
    keys.Keys: key_operations.list_keys,
    keys.AddKey: key_operations.add,
    keys.RemoveKey: key_operations.remove,
    alerts.Receivers: receivers.list_receivers,
    alerts.AddReceiver: receivers.add,
    alerts.RemoveReceiver: receivers.remove,
    alerts.SetDigest: receivers.set_digest,
    TakeDigest: gathering.take,
    Relocate: relocating.relocate,
    alerts.TryReceivers: receivers.test,
}
