"""Showing proposals: as a list, in full, and as what a merge needs."""

from contextlib import suppress
from typing import Any

from wardfs.errors import StoreBroken
from wardfs.gate.proposals import approval_paths, veto_windows
from wardfs.messages import replies, requests, timestamp
from wardfs.operations.call import Call, Done
from wardfs.operations.review import amending, approving
from wardfs.policy import Policy
from wardfs.store.proposals import Proposal, Proposed
from wardfs.store.store import Store

_MOST_CLOSED = 200


def list_proposals(call: Call, query: requests.Proposals) -> Done:
    store, policy, held = call.store, call.gate.policy, call.store.proposals
    found = held.closed(_MOST_CLOSED)[::-1] if query.closed else held.pending()
    return Done([replies.Proposal(**_summary(store, policy, p, held.edits(p.id))) for p in found])


def detail(call: Call, query: requests.Proposal) -> Done:
    gate, store = call.gate, call.store
    found = approving.find(store, query.which)
    edits = store.proposals.edits(found.id)
    files = [
        replies.ProposedFile(
            path=edit.path,
            before=store.history.text(edit.path, edit.base_version),
            after=store.proposals.read(edit),
            mode=edit.mode,
        )
        for edit in edits
    ]
    said = _summary(store, gate.policy, found, edits)
    if found.state == "pending":
        gate.holds.note_shown(found.id)
        tried = approval_paths.timed([(each.path, each.before, each.after) for each in files])
        assessed = approval_paths.assess(store, gate.policy, found, tried)
        said |= {"checks": approving.checks(assessed.findings), "note": assessed.needs_a_human}
    else:
        said |= {"note": store.ledger.closing_of(found.path, found.id).get("reason")}
    return Done(
        replies.ProposalDetail(**said, digest=store.proposals.digest(found.id), edits=files)
    )


def sides_of(call: Call, query: requests.Sides) -> Done:
    gate, store = call.gate, call.store
    edit, read = approving.one_text(store, approving.pending(store, query.id)), None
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
    )
    return Done(sides)


def rehearse(call: Call, command: requests.Rehearse) -> Done:
    edit = approving.one_text(call.store, approving.pending(call.store, command.id))
    return Done(
        approving.checks(amending.findings(call.store, call.gate.policy, edit.path, command.data))
    )


def _summary(
    store: Store, policy: Policy, found: Proposal, edits: list[Proposed]
) -> dict[str, Any]:
    if found.move:
        action = "move"
    elif all(edit.hash is None for edit in edits):
        action = "delete"
    else:
        action = "create" if all(edit.base_hash is None for edit in edits) else "edit"
    window = store.windows.get(found.id)
    return {
        "id": found.id,
        "path": found.move.source if found.move else found.path or ".",
        "writer": found.origin.writer,
        "reason": found.origin.reason,
        "approval_path": (window or approval_paths.human_path(policy, edits)).label,
        "state": found.state,
        "action": action,
        "moves_to": found.move.target if found.move else None,
        "files": len(edits),
        "stale": found.state == "pending" and any(approving.is_stale(store, e) for e in edits),
        "channel": found.origin.channel,
        "chain": list(found.origin.chain),
        "time": timestamp(found.created),
        "applies_at": timestamp(veto_windows.ends_at(store, window)) if window else None,
    }
