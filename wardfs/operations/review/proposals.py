"""Showing proposals: as a list, in full, and as what a merge needs."""

from contextlib import suppress
from functools import cache, partial
from typing import Any

from wardfs.errors import StoreBroken
from wardfs.gate.proposals import approval_paths, veto_windows
from wardfs.gate.rules.probes import Trial
from wardfs.messages import replies, requests, timestamp
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.review import amending, approving, outcomes, previews, standing
from wardfs.policy import Policy
from wardfs.store.modes import LINK_MODE
from wardfs.store.proposals import Proposal, Proposed
from wardfs.store.store import Store
from wardfs.store.windows import JOURNAL, Window

_MOST_CLOSED = 200
_MOST_SCREENED = 1000  # files of one proposal


def list_proposals(call: Call, query: requests.Proposals) -> Steps:
    store, policy, held = call.store, call.gate.policy, call.store.proposals
    found = held.closed(_MOST_CLOSED)[::-1] if query.closed else held.pending()
    listed = [replies.Proposal(**_summary(store, policy, p, held.edits(p.id))) for p in found]
    amendments = cache(partial(outcomes.amendments, store))
    for place, each in enumerate(listed if query.closed else ()):
        if each.state == "approved" and (how := amendments(each.path).get(each.id)):
            listed[place] = each.model_copy(update={"amended": how})
        yield place, len(listed)
    for place, each in enumerate(listed if query.previews else ()):
        line = previews.line_of(store, held.edits(each.id))
        listed[place] = each.model_copy(update={"preview": line})
        yield place, len(listed)
    return Done(listed)


def detail(call: Call, query: requests.Proposal) -> Done:
    return Done(in_full(call, approving.find(call.store, query.which)))


def in_full(call: Call, found: Proposal) -> replies.ProposalDetail:
    """A proposal with its texts and checks. From now on it takes no other text."""
    gate, store = call.gate, call.store
    edits = store.proposals.edits(found.id)
    files = [
        replies.ProposedFile(
            path=edit.path,
            before=store.history.text(edit.path, edit.base_version),
            after=store.proposals.read(edit),
            mode=edit.mode,
            moves_to=found.targets.get(edit.path),
            was_link=_was_link(store, edit),
            is_link=edit.mode == LINK_MODE,
        )
        for edit in edits
    ]
    said = _summary(store, gate.policy, found, edits)
    said["moved"] = list(found.targets)
    said["sources"] = approval_paths.sources_of(store, found, edits)
    if found.state == "pending":
        gate.holds.note_shown(found.id)
        tried = approval_paths.timed([(each.path, each.before, each.after) for each in files])
        assessed = approval_paths.assess(store, gate.policy, found, tried)
        said |= {"checks": approving.checks(assessed.findings), "note": assessed.needs_a_human}
        said["checks"] += _screened(gate.policy, tried)
        said |= standing.offer(call, found)
    else:
        said |= {"note": store.ledger.closing_of(found.path, found.id).get("reason")}
        said["amended"] = outcomes.amendments(store, found.path).get(found.id)
        if said["amended"] or found.state == "merged":
            said["landed"] = outcomes.landed(store, found)
    return replies.ProposalDetail(**said, digest=store.proposals.digest(found.id), edits=files)


def _was_link(store: Store, edit: Proposed) -> bool:
    base = store.history.version(edit.path, edit.base_version or 0)
    return base is not None and base.is_link


def _screened(policy: Policy, tried: list[Trial]) -> list[replies.Check]:
    return [
        replies.Check(probe="screen", path=trial.path, status="failed", detail=f"it {flag.cause}")
        for trial in tried[:_MOST_SCREENED]
        for flag in approval_paths.flags(policy, trial)
    ]


def sides_of(call: Call, query: requests.Sides) -> Done:
    gate, store = call.gate, call.store
    edit, read = approving.one_text(store, approving.approvable(store, query.id)), None
    with suppress(StoreBroken):
        read = store.history.text(edit.path, edit.read_version)
    surface = store.catalog.get(edit.path)
    sides = replies.Sides(
        current=bytes(store.bodies.of(surface).data) if surface else None,
        hash=surface.hash.hex() if surface else "",
        ancestor=(store.history.text(edit.path, edit.base_version) or b"")
        if read is None
        else read,
        is_kept=gate.policy.rule(edit.path).keep is not None,
        is_blind=edit.base_version not in (None, edit.read_version),
    )
    return Done(sides)


def rehearse(call: Call, command: requests.Rehearse) -> Done:
    edit = approving.one_text(call.store, approving.approvable(call.store, command.id))
    return Done(
        approving.checks(amending.findings(call.store, call.gate.policy, edit.path, command.data))
    )


def _approval_path(
    policy: Policy, found: Proposal, edits: list[Proposed], window: Window | None
) -> str:
    if window:
        return window.approval_path
    return "auto" if found.state == "merged" else approval_paths.human_path(policy, edits).label


def action_of(found: Proposal, edits: list[Proposed]) -> str:
    if found.move or all(edit.path in found.targets for edit in edits):
        return "move"
    if all(edit.hash is None for edit in edits):
        return "delete"
    return "create" if all(edit.base_hash is None for edit in edits) else "edit"


def _summary(
    store: Store, policy: Policy, found: Proposal, edits: list[Proposed]
) -> dict[str, Any]:
    window = store.windows.get(found.id)
    return {
        "id": found.id,
        "path": found.move.source if found.move else found.path or ".",
        "writer": found.origin.writer,
        "reason": found.origin.reason,
        "approval_path": _approval_path(policy, found, edits, window),
        "state": found.state,
        "action": action_of(found, edits),
        "moves_to": found.move.target if found.move else None,
        "files": len(edits),
        "stale": found.state in ("pending", "merged")
        and any(approving.is_stale(store, found, e) for e in edits),
        "first_files": [edit.path for edit in edits[:3]],
        "merges": window is not None and window.label == JOURNAL,
        "channel": found.origin.channel,
        "chain": list(found.origin.chain),
        "time": timestamp(found.created),
        "applies_at": timestamp(veto_windows.ends_at(store, window)) if window else None,
    }
