"""The ledger and a file's history, a page at a time."""

import json
from collections.abc import Iterator
from contextlib import suppress

from wardfs import paths
from wardfs.errors import StoreBroken
from wardfs.gate.change import PRINCIPAL
from wardfs.messages import history, timestamp, views
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.editing import no_surface
from wardfs.operations.history.log import event_at
from wardfs.operations.weave import tension_of
from wardfs.store.events import lookup
from wardfs.store.store import Store
from wardfs.store.texts.contents import pruned_by
from wardfs.store.texts.history import Version
from wardfs.text import folded

_SPAN = 1000  # events that one step of a search looks through
_CANDIDATES = 100  # and of those, how many it parses
_POINTS = 80
_MARKS = 30
_READ_FOR_SIZES = 4 << 20

_KINDS: dict[views.Kind, tuple[str, tuple[str, ...]]] = {
    "held": ("decision", ("held",)),
    "refused": ("decision", ("refused",)),
    "damage": ("event", ("fray", "snap", "repair", "reweave")),
    "compaction": ("event", ("compaction",)),
    "principal": ("writer", (PRINCIPAL,)),
}


def search(call: Call, query: views.Search) -> Steps:
    """Search the ledger. SQL finds the events that may match, so that few are parsed."""
    store, words = call.store, folded(query.words).split()
    pieces = [[json.dumps(word)[1:-1] if word.isascii() else "\\u"] for word in words]
    if query.kind:
        field, values = _KINDS[query.kind]
        pieces.append([lookup.piece(field, value) for value in values])
    head = store.ledger.head()
    before = min(query.before or head + 1, head + 1)
    found: list[history.Event] = []
    while before > 1 and len(found) < query.limit:
        span = range(max(before - _SPAN, 1) if pieces else 1, before)
        candidates = lookup.events_with(store.db, pieces, query.path, span, _CANDIDATES)
        for seq in candidates:
            if len(found) < query.limit and _matches(event := event_at(store, seq), query, words):
                found.append(event)
        before = candidates[-1] if len(candidates) == _CANDIDATES else span.start
        if query.quick and pieces:
            break
        yield head - before + 1, head
    return Done(views.Found(events=found, is_whole=before <= 1 or len(found) == query.limit))


def _matches(event: history.Event, query: views.Search, words: list[str]) -> bool:
    if query.kind and getattr(event, _KINDS[query.kind][0]) not in _KINDS[query.kind][1]:
        return False
    if not words:
        return True
    said = (event.path, event.event, event.decision, event.writer, event.channel, event.reason)
    text = folded("\n".join(filter(None, (*said, *event.chain))))
    whole = (str(event.seq), event.hash)
    return all(word in text or word in whole for word in words)


def check_chain(call: Call, query: views.Chain) -> Steps:
    ledger, chain = call.store.ledger, call.store.chain
    head = ledger.head()
    if query.after > head:  # events that were checked earlier have been cut off
        chain.note_break(head + 1)
        return Done(views.Checked(upto=head, events=head, broken_at=head + 1))
    end = min(query.after + query.limit, head)
    for seq in range(query.after + 1, end + 1):
        if ledger.vouched(seq) is None:
            chain.note_break(seq)
            return Done(views.Checked(upto=seq - 1, events=head, broken_at=seq))
        yield seq, end
    return Done(views.Checked(upto=end, events=head, broken_at=None))


def timeline(call: Call, query: views.Timeline) -> Done:
    store, path = call.store, query.path
    latest = store.history.latest(path)
    if not (latest or store.proposals.on(path) or store.tensions.get(path)):
        raise no_surface(call.store, call.gate.policy, path)
    listed = range(latest - query.skip, 0, -1)[: query.limit]
    drawn = {1 + (latest - 1) * step // _POINTS for step in range(_POINTS + 1)}.union(listed)
    found = {n: version for n in sorted(drawn) if (version := store.history.version(path, n))}
    life = views.Life(
        latest=latest,
        exists=store.catalog.get(path) is not None,
        tension=tension_of(store, path),
        versions=[_made(store, path, each) for each in filter(None, map(found.get, listed))],
        points=list(map(_point, found.values())),
        held=list(_held(store, path)),
        compactions=[event_at(store, seq) for seq in lookup.compactions(store.db, _MARKS)],
    )
    return Done(life)


def absences(call: Call, query: views.Absences) -> Steps:
    store, top, words = call.store, query.folder or "", folded(query.words).split()

    def is_wanted(path: str) -> bool:
        is_named = paths.is_within(path, top) and all(word in folded(path) for word in words)
        return is_named and not store.catalog.get(path)

    waiting: dict[str, views.Absence] = {}
    for proposal in store.proposals.pending():
        time = timestamp(proposal.created)
        for edit in store.proposals.edits(proposal.id):
            if edit.hash and is_wanted(edit.path):
                waiting[edit.path] = views.Absence(path=edit.path, time=time, proposal=proposal.id)
        yield 0, 0
    gone: list[tuple[str, Version]] = []
    for path in filter(is_wanted, store.history.paths(top)):
        if (last := store.history.version(path, store.history.latest(path))) and last.removed:
            gone.append((path, last))
        yield 0, 0
    gone.sort(key=lambda each: -(each[1].removed or 0))
    found = [*reversed(waiting.values())][query.skip :][: query.limit]
    for path, last in gone[max(query.skip - len(waiting), 0) :][: query.limit - len(found)]:
        time, ending = timestamp(last.removed or 0), _ending(store, path, last)
        found.append(views.Absence(path=path, time=time, ended_by=ending, version=last.number))
    return Done(views.Absent(files=found, total=len(waiting) + len(gone)))


def _made(store: Store, path: str, version: Version) -> views.Made:
    event = event_at(store, version.seq)
    source = event.detail.get("moved_from")
    return views.Made(
        **vars(_point(version)),
        is_pruned=bool(pruned_by(version.content)),
        by=event,
        renamed_from=source if source and store.history.latest(source) else None,
        ended_by=_ending(store, path, version),
    )


def _ending(store: Store, path: str, version: Version) -> history.Event | None:
    removals = store.ledger.removals(path) if version.removed else []
    return next((event_at(store, e["seq"]) for e in removals if e["seq"] > version.seq), None)


def _point(version: Version) -> views.Point:
    return views.Point(
        version=version.number,
        time=timestamp(version.committed),
        size=version.size,
        removed=timestamp(version.removed) if version.removed else None,
    )


def _held(store: Store, path: str) -> Iterator[views.HeldChange]:
    """A file's proposals. The store has no size for their texts, so a few are read."""
    allowance = _READ_FOR_SIZES
    for proposal in filter(
        None, map(store.proposals.get, lookup.proposals_for(store.db, path, _MARKS))
    ):
        edit = next(each for each in store.proposals.edits(proposal.id) if each.path == path)
        size = None
        if allowance > 0:
            with suppress(StoreBroken):
                size = len(store.proposals.read(edit) or b"")
                allowance -= size
        time = timestamp(proposal.created)
        yield views.HeldChange(proposal=proposal.id, time=time, state=proposal.state, size=size)
