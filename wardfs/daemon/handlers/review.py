"""Showing proposals, and deciding them."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from wardfs.daemon.handlers.call import Call, Done, Handlers, changed
from wardfs.errors import StoreBroken
from wardfs.gate.gate import Gate
from wardfs.gate.proposals import approval_paths, veto_windows
from wardfs.gate.rules.probes import Finding
from wardfs.messages import replies, requests, timestamp
from wardfs.operations import amending, approving
from wardfs.store.proposals import Proposal, Proposed
from wardfs.store.store import Store

_MOST_CLOSED = 200
_LOOKED_BACK = 200  # events of one file, for the one that closed a proposal


def _list(call: Call, query: requests.Proposals) -> Done:
    held = call.gate.store.proposals
    found = held.closed(_MOST_CLOSED)[::-1] if query.closed else held.pending()
    return Done([replies.Proposal(**_summary(call.gate, p, held.edits(p.id))) for p in found])


def _detail(call: Call, query: requests.Proposal) -> Done:
    gate, store = call.gate, call.gate.store
    found = approving.find(gate, query.which)
    edits = store.proposals.edits(found.id)
    files = [
        replies.ProposedFile(
            path=edit.path,
            before=_version(store, edit.path, edit.base_version),
            after=store.proposals.read(edit),
            mode=edit.mode,
        )
        for edit in edits
    ]
    said = _summary(gate, found, edits)
    if found.state == "pending":
        gate.holds.shown.add(found.id)
        tried = approval_paths.timed([(each.path, each.before, each.after) for each in files])
        assessed = approval_paths.assess(gate, found, tried)
        said |= {"checks": _checks(assessed.findings)}
        said |= {"note": assessed.needs_a_human}
    else:
        said |= {"note": _why_closed(store, found)}
    return Done(
        replies.ProposalDetail(**said, digest=store.proposals.digest(found.id), edits=files)
    )


def _sides(call: Call, query: requests.Sides) -> Done:
    gate, store = call.gate, call.gate.store
    edit, read = approving.one_text(gate, approving.pending(gate, query.id)), None
    with suppress(StoreBroken):
        read = _version(store, edit.path, edit.read_version)
    surface = store.catalog.get(edit.path)
    sides = replies.Sides(
        current=bytes(store.bodies.of(surface).data) if surface else None,
        hash=surface.hash.hex() if surface else "",
        ancestor=(_version(store, edit.path, edit.base_version) or b"") if read is None else read,
        was_read=read is not None,
        is_kept=gate.policy.rule(edit.path).keep is not None,
    )
    return Done(sides)


def _approve(call: Call, command: requests.Approve) -> Done:
    gate = call.gate
    return changed(
        gate, approving.approve(gate, call.writer, command.id, command.digest, command.reason)
    )


def _amend(call: Call, command: requests.Amend) -> Done:
    amended = amending.Amended(command.data, command.base, command.how, command.base_size)
    landed, landing = approving.amend(
        call.gate, call.writer, command.id, command.digest, command.reason, amended
    )
    done = changed(call.gate, landed)
    said = {"checks": _checks(landing.findings), "carried": landing.carried}
    return replace(done, result=replies.Amended(**done.result.model_dump() | said))


def _rehearse(call: Call, command: requests.Rehearse) -> Done:
    edit = approving.one_text(call.gate, approving.pending(call.gate, command.id))
    return Done(_checks(amending.findings(call.gate, edit.path, command.data)))


def _checks(findings: list[Finding]) -> list[replies.Check]:
    return [replies.Check(**asdict(each)) for each in findings]


def _reject(call: Call, command: requests.Reject) -> Done:
    approving.reject(call.gate, call.writer, [command.id, *command.also], command.reason)
    return Done(replies.Outcome())


def _version(store: Store, path: str, number: int | None) -> bytes | None:
    version = store.history.version(path, number or 0)
    return store.history.read(path, version) if version else None


def _why_closed(store: Store, found: Proposal) -> str | None:
    for said in store.ledger.newest(found.path, store.ledger.head() + 1, _LOOKED_BACK):
        if (said.get("event"), said.get("proposal")) == ("proposal", found.id):
            return said.get("reason")
    return None


def _summary(gate: Gate, found: Proposal, edits: list[Proposed]) -> dict[str, Any]:
    if found.move:
        action = "move"
    elif all(edit.hash is None for edit in edits):
        action = "delete"
    else:
        action = "create" if all(edit.base_hash is None for edit in edits) else "edit"
    window = gate.windows.get(found.id)
    return {
        "id": found.id,
        "path": found.move.source if found.move else found.path or ".",
        "writer": found.origin.writer,
        "reason": found.origin.reason,
        "approval_path": (window or approval_paths.human_path(gate.policy, edits)).label,
        "state": found.state,
        "action": action,
        "moves_to": found.move.target if found.move else None,
        "files": len(edits),
        "stale": found.state == "pending" and any(approving.is_stale(gate, e) for e in edits),
        "channel": found.origin.channel,
        "chain": list(found.origin.chain),
        "time": timestamp(found.created),
        "applies_at": timestamp(veto_windows.ends_at(gate.store, window)) if window else None,
    }


HANDLERS: Handlers = {
    requests.Proposals: _list,
    requests.Proposal: _detail,
    requests.Sides: _sides,
    requests.Approve: _approve,
    requests.Amend: _amend,
    requests.Rehearse: _rehearse,
    requests.Reject: _reject,
}
