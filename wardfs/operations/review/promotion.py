"""The end of a veto window: the evidence is replayed, and the change goes through the gate again.

Nothing is written before then, so nothing is ever undone.
"""

from wardfs.errors import Refused
from wardfs.gate.authority import Promotion
from wardfs.gate.change import Change, Order, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.gate.proposals import approval_paths, veto_windows
from wardfs.gate.rules import invariants
from wardfs.operations.editing import land
from wardfs.operations.review import approving
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store
from wardfs.store.windows import Window


def end(store: Store, gate: Gate, window: Window) -> Landed | None:
    proposal = approving.find(store, window.proposal)
    for path in (proposal.path, *invariants.SOURCES):
        gate.inspector.glance(path)
    edits = store.proposals.edits(proposal.id)
    tried = approval_paths.trials(store, edits)
    if approval_paths.evidence_hash(tried) != veto_windows.evidence_of(store, window):
        _turn_down(gate, proposal, "evidence_diverged", "the file has changed since it was made")
        return None
    found = approval_paths.assess(store, gate.policy, proposal, tried)
    if found.path.kind.label != window.label:
        cause = found.needs_a_human or "ward.toml has changed its approval path"
        _turn_down(gate, proposal, "revalidation_failed", cause)
        return None
    origin, reason = proposal.origin, "its veto window ended"
    change = Change(
        tuple(approving.edit_of(store, each) for each in edits),
        Writer(origin.writer, origin.uid, origin.gid, origin.chain, authority=Promotion()),
        Order("approve", reason, proposal.id),
    )
    try:
        return land(store, gate, change, lambda: gate.holds.close(proposal, "approved", reason))
    except Refused as refusal:
        _turn_down(gate, proposal, "revalidation_failed", str(refusal).splitlines()[0])
        return None


def _turn_down(gate: Gate, proposal: Proposal, close: str, cause: str) -> None:
    gate.holds.close(proposal, "rejected", f"{close}: {cause}", close=close)
