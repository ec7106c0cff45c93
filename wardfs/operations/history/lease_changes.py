"""What was changed under one lease, and taking that back while what others wrote stays."""

import stat
import sys
from collections.abc import Generator
from dataclasses import dataclass, field
from itertools import groupby

from wardfs.errors import BadInput, OverLimit
from wardfs.gate.change import Change, Order
from wardfs.messages import leases, timestamp
from wardfs.operations.call import Call, Done, Progress, Steps
from wardfs.operations.editing import land, owned_like_folder
from wardfs.operations.history import past
from wardfs.operations.history.past import FileState
from wardfs.operations.history.undoing import without_change
from wardfs.store.events.ledger import Event
from wardfs.store.permit import Edit, Meta, Remove, Write
from wardfs.store.store import Store
from wardfs.text import argument, size

_PAGE = 200


@dataclass(slots=True)
class _Trail:
    """The ledger from a lease's opening on."""

    lease: leases.Lease
    ended: str | None = None
    # Of each file that the lease changed: every commit since its first, and whether it is its own.
    commits: dict[str, list[tuple[bool, Event]]] = field(default_factory=dict)
    read_to: int = 0


def reason_for(number: int, why: str | None) -> str:
    return f"without lease {number}: {why}" if why else f"without lease {number}"


def summary(store: Store, number: int) -> Generator[Progress, None, leases.Summary]:
    trail = yield from _followed(store, number)
    files = {}
    for path, commits in sorted(trail.commits.items()):
        own = [event for is_own, event in commits if is_own]
        if action := _action(_before(store, own[0]), _after(store, own[-1])):
            files[path] = action
    return leases.Summary(lease=trail.lease, files=files, ended=trail.ended)


def undo(call: Call, asked: leases.UndoLease | leases.PlanUndoLease) -> Steps:
    """Take back a lease's changes, as one commit. A file in which that is not certain is left."""
    store, gate = call.store, call.gate
    trail = yield from _followed(store, asked.lease)
    edits: list[Edit] = []
    files: dict[str, leases.Action] = {}
    left, weight = {}, 0
    for path, commits in sorted(trail.commits.items()):
        gate.inspector.glance(path)
        was_a_link = (first := _before(store, commits[0][1])) and stat.S_ISLNK(first.mode)
        if not (gate.policy.rule(path).guarded or store.catalog.get(path) or was_a_link):
            left[path] = "it is not guarded now"
        elif trouble := store.tensions.get(path):
            left[path] = trouble.message
        elif isinstance(edit := _without(store, asked.lease, path, commits), str):
            left[path] = edit
        elif edit:
            edits.append(edit)
            is_there = store.catalog.get(path)
            files[path] = (
                "deleted" if isinstance(edit, Remove) else "changed" if is_there else "created"
            )
            weight += len(edit.data) if isinstance(edit, Write) else 0
        if weight > (most := gate.policy.limits.staged_bytes):
            raise OverLimit(
                f"Nothing was undone: that is over {size(most)} at once. Raise max_staged_bytes "
                "under [wardfs] in ward.toml."
            )
    answer = leases.Summary(lease=trail.lease, files=files, ended=trail.ended, left=left)
    if isinstance(asked, leases.PlanUndoLease) or not edits:
        return Done(answer)
    order = Order("restore", reason_for(asked.lease, asked.reason))
    return Done(answer, land(store, gate, Change(tuple(edits), call.writer, order)))


def _followed(store: Store, number: int) -> Generator[Progress, None, _Trail]:
    """Read the ledger to its end. No step comes after the last page, so no commit is missed."""
    opening = store.ledger.vouched(number) if 0 < number <= store.ledger.head() else None
    if not opening or (opening["event"], opening.get("decision")) != ("lease", "opened"):
        raise BadInput(f"There is no lease {number}. `wardfs log --event lease` lists them.")
    since = timestamp(opening["time"])
    trail = _Trail(leases.Lease(id=number, since=since, **opening["detail"]), read_to=number)
    while trail.read_to < (head := store.ledger.head()):
        yield trail.read_to - number, head - number
        end = min(trail.read_to + _PAGE, store.ledger.head())
        for event in reversed(store.ledger.newest(None, end + 1, _PAGE, trail.read_to)):
            _note(trail, event)
        trail.read_to = end
    return trail


def _note(trail: _Trail, event: Event) -> None:
    detail, path = event.get("detail", {}), event.get("path")
    is_own = detail.get("lease") == trail.lease.id
    if event["event"] == "lease" and is_own:
        trail.ended = event.get("reason")
    is_commit = "hash" in event or "deleted" in detail or event["event"] in ("delete", "release")
    is_commit &= event.get("decision") == "permitted" and event["event"] != "policy"
    if path and is_commit and (is_own or path in trail.commits):
        brief = {name: event.get(name) for name in ("seq", "path", "version", "reason")}
        trail.commits.setdefault(path, []).append((is_own, brief))


def _before(store: Store, event: Event) -> FileState | None:
    return _state(store, event["path"], event["seq"] - 1)


def _after(store: Store, event: Event) -> FileState | None:
    return _state(store, event["path"], event["seq"]) if event["version"] else None


def _state(store: Store, path: str, seq: int) -> FileState | None:
    """The file as it was just after that event of the ledger."""
    before = seq + 1
    while page := store.ledger.newest(path, before, _PAGE):
        for event in page:
            if event["path"] != path or event.get("decision") != "permitted":
                continue
            if event["event"] in ("delete", "release") or "deleted" in event.get("detail", {}):
                return None
            if "hash" in event and (
                version := store.history.version(path, event.get("version", 0))
            ):
                mode = store.ledger.last_mode(path, version.seq, seq + 1, sys.maxsize)
                return FileState(version, version.mode if mode is None else mode)
        before = page[-1]["seq"]
    return None


def _action(old: FileState | None, new: FileState | None) -> leases.Action | None:
    if old and new:
        return None if (old.version.hash, old.mode) == (new.version.hash, new.mode) else "changed"
    return "deleted" if old else "created" if new else None


def _without(
    store: Store, number: int, path: str, commits: list[tuple[bool, Event]]
) -> Edit | str | None:
    """The edit that takes the lease out of a file, or why there is none. None if it needs none."""
    for place in reversed(range(len(commits))):
        is_own, event = commits[place]
        if not is_own and (event["reason"] or "").partition(":")[0] == reason_for(number, None):
            commits = commits[place + 1 :]  # all before this is undone already
            break
    runs = [[e for _, e in run] for is_own, run in groupby(commits, lambda c: c[0]) if is_own]
    now = past.current(store, path)
    text = was = past.text_of(store, path, now.version) if now else None
    mode = now and now.mode
    for run in reversed(runs):
        old, new = _before(store, run[0]), _after(store, run[-1])
        before, after = (each and past.text_of(store, path, each.version) for each in (old, new))
        if text == after:
            text = before
        elif text != before and before != after:
            is_text = not any(each and stat.S_ISLNK(each.mode) for each in (old, new, now))
            if is_text and after is not None and text is not None:
                text = without_change(before or b"", after, text)
            if not is_text or after is None or text is None:
                name = argument(f"{path}@{old.version.number}" if old else path)
                way = f"`wardfs restore {name}` puts back" if old else f"`wardfs rm {name}` deletes"
                return f"it has been changed again since. {way} the whole file"
        if old and (new is None or mode == new.mode):
            mode = old.mode
    if text is None:
        return Remove(path) if now else None
    if now and (text, mode) == (was, now.mode):
        return None
    return Write(path, text, Meta(mode) if now else owned_like_folder(store, path, mode))
