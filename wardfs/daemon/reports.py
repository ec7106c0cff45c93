"""Answers to queries. None of them changes a surface."""

import os
from datetime import UTC, datetime
from typing import Any, Literal

from coven_threads import Frayed, to_json
from wardfs import __version__
from wardfs.errors import BadInput, StoreBroken
from wardfs.gate import approval, strands
from wardfs.gate.gate import Gate
from wardfs.gate.principal import no_surface
from wardfs.gate.threads import writers_of
from wardfs.home import Record
from wardfs.messages import replies, requests
from wardfs.store.proposals import Proposal, Proposed
from wardfs.text import argument, counted, visible

_LONGEST_PAGE = 1000


def status(gate: Gate, record: Record, mounted: bool, warnings: list[str]) -> replies.Status:
    store = gate.store
    waiting = store.proposals.pending()
    behind = [
        f"{visible(path)} is committed, but its copy in the vault could not be written yet. "
        f"Is the disk full? {record.log} has the cause."
        for path in sorted(store.mirror.behind)
    ]
    return replies.Status(
        version=__version__,
        directory=str(record.directory),
        mounted=mounted,
        pid=os.getpid() if mounted else None,
        vault=str(record.vault),
        level="mount",
        pending=len(waiting),
        oldest_pending=_time(waiting[0].created) if waiting else None,
        store_bytes=store.db.size(),
        surfaces=[_surface(gate, path) for path in _paths(gate)],
        warnings=warnings + behind,
    )


def log(gate: Gate, query: requests.Log) -> list[replies.Event]:
    store = gate.store
    before = query.before or store.ledger.head() + 1
    found = []
    for said in store.ledger.newest(query.path, before, min(query.limit, _LONGEST_PAGE)):
        count = store.repeats.count(said["seq"])
        try:
            found.append(replies.Event(**{**said, "time": _time(said["time"]), "count": count}))
        except (ValueError, TypeError, KeyError, OverflowError):
            found.append(
                replies.Event(seq=said["seq"], time=_time(0), event="unreadable", writer="")
            )
    return found


def show(gate: Gate, path: str, number: int | None) -> replies.Content:
    store = gate.store
    gate.inspector.glance(path)
    surface, latest = store.catalog.get(path), store.history.latest(path)
    if not latest and not surface:
        raise no_surface(gate, path)
    if surface and number in (None, surface.version):
        data = bytes(store.bodies.of(surface).data)
        return replies.Content(
            path=path, version=surface.version, hash=surface.hash.hex(), data=data
        )
    if (version := store.history.version(path, number or 0)) is None:
        state = "is deleted, or no longer guarded" if number is None else f"has no version {number}"
        raise BadInput(
            f"{visible(path)} {state}. History holds {counted(latest, 'version')} of it: "
            f"see the last with `wardfs show {argument(f'{path}@{latest}')}`."
        )
    if not strands.is_vouched(store, path, version):
        raise StoreBroken("The ledger does not vouch for that version. Run `wardfs verify`.")
    data = store.history.read(path, version)
    return replies.Content(path=path, version=version.number, hash=version.hash.hex(), data=data)


def explain(gate: Gate, path: str) -> replies.Explanation:
    rule = gate.policy.rule(path)
    return replies.Explanation(
        path=path,
        tier=rule.tier,
        keep=rule.keep,
        writers=None if rule.writers is None else sorted(rule.writers),
        admission=rule.admission,
        scratch=rule.scratch,
        why=rule.why,
        exists=gate.store.catalog.get(path) is not None,
        has_surfaces=bool(gate.store.catalog.names_in(path)),
    )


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


def thread(gate: Gate, wanted: str) -> dict[str, Any] | None:
    for path in _paths(gate):
        rule = gate.policy.rule(path)
        if any(str(gate.threads.thread_id(path, who)) == wanted for who in writers_of(rule)):
            gate.inspector.inspect(path)
            found = next(each for each in gate.threads.of(path, rule) if str(each.id) == wanted)
            trouble = gate.store.tensions.get(path)
            return {"thread": to_json(found), "message": trouble.message if trouble else None}
    return None


def _paths(gate: Gate) -> list[str]:
    troubled = (path for path, _ in gate.store.tensions.items())
    return sorted({*(surface.path for surface in gate.store.catalog), *troubled})


def _surface(gate: Gate, path: str) -> replies.SurfaceStatus:
    surface, trouble = gate.store.catalog.get(path), gate.store.tensions.get(path)
    rule = gate.policy.rule(path)
    tension: Literal["Holds", "Frayed", "Snapped"] = "Holds"
    if trouble:
        tension = "Frayed" if isinstance(trouble.tension, Frayed) else "Snapped"
    return replies.SurfaceStatus(
        path=path,
        tier=rule.tier,
        tension=tension,
        threads=[str(gate.threads.thread_id(path, who)) for who in writers_of(rule)],
        version=surface.version if surface else None,
        size=surface.size if surface else None,
        keep=rule.keep,
        message=trouble.message if trouble else None,
    )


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
        "time": _time(found.created),
    }


def _time(nanoseconds: int) -> str:
    moment = datetime.fromtimestamp(nanoseconds / 1e9, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
