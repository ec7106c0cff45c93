"""Showing proposals, and deciding them."""

from typing import Any

from wardfs.daemon.handlers.call import Call, Done, Handlers, changed
from wardfs.gate import approval
from wardfs.gate.gate import Gate
from wardfs.messages import replies, requests, timestamp
from wardfs.store.proposals import Proposal, Proposed


def proposals(gate: Gate) -> list[replies.Proposal]:
    held = gate.store.proposals
    return [replies.Proposal(**_summary(gate, p, held.edits(p.id))) for p in held.pending()]


def proposal(gate: Gate, which: int | str) -> replies.ProposalDetail:
    store, found = gate.store, approval.find(gate, which)
    edits = store.proposals.edits(found.id)
    files = []
    for edit in edits:
        base = store.history.version(edit.path, edit.base_version or 0)
        before = store.history.read(edit.path, base) if base else None
        after = store.proposals.read(edit)
        files.append(
            replies.ProposedFile(path=edit.path, before=before, after=after, mode=edit.mode)
        )
    digest = store.proposals.digest(found.id)
    return replies.ProposalDetail(**_summary(gate, found, edits), digest=digest, edits=files)


def _summary(gate: Gate, found: Proposal, edits: list[Proposed]) -> dict[str, Any]:
    if found.move:
        action = "move"
    elif all(edit.content is None for edit in edits):
        action = "delete"
    else:
        action = "create" if all(edit.base_hash is None for edit in edits) else "edit"
    return {
        "id": found.id,
        "path": found.move.source if found.move else found.path or ".",
        "writer": found.origin.writer,
        "reason": found.origin.reason,
        "approval_path": "human_review",
        "state": found.state,
        "action": action,
        "moves_to": found.move.target if found.move else None,
        "files": len(edits),
        "stale": found.state == "pending" and any(approval.is_stale(gate, e) for e in edits),
        "channel": found.origin.channel,
        "chain": list(found.origin.chain),
        "time": timestamp(found.created),
    }


def _approve(call: Call, command: requests.Approve) -> Done:
    landed = approval.approve(call.gate, call.writer, command.id, command.digest, command.reason)
    return changed(call.gate, landed)


def _reject(call: Call, command: requests.Reject) -> Done:
    approval.reject(call.gate, call.writer, command.id, command.reason)
    return Done(replies.Outcome())


HANDLERS: Handlers = {
    requests.Proposals: lambda call, _: Done(proposals(call.gate)),
    requests.Proposal: lambda call, query: Done(proposal(call.gate, query.which)),
    requests.Approve: _approve,
    requests.Reject: _reject,
}
