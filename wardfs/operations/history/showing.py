"""Showing old versions, and finding which differ."""

from wardfs.errors import BadInput
from wardfs.messages import history
from wardfs.messages.replies import ProposedFile
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.history import past
from wardfs.operations.history.past import FileState
from wardfs.store import refused_texts


def show(call: Call, query: history.Show) -> Done:
    store, gate, path = call.store, call.gate, query.path
    gate.inspector.glance(path)
    surface = store.catalog.get(path)
    if surface and query.version in (None, surface.version):
        number, digest, data = surface.version, surface.hash, store.bodies.of(surface).data
    else:
        version = past.version_of(store, gate.policy, path, query.version)
        number, digest = version.number, version.hash
        data = bytearray(past.text_of(store, path, version))
    return Done(history.Content(path=path, version=number, hash=digest.hex(), data=bytes(data)))


def diff(call: Call, query: history.Diff) -> Steps:
    gate, store, top = call.gate, call.store, query.path or ""

    def state(number: int) -> FileState:
        return past.state_of(store, top, past.version_of(store, gate.policy, top, number))

    if query.version is not None:
        now = past.current(store, top) if query.to is None else state(query.to)
        steps = [past.FileChange(top, state(query.version), now)]
    elif query.since is not None:
        moment = max(query.since - 1, past.began(store))
        steps = past.since(
            store, top, (yield from past.with_progress(store, past.at(store, gate, top, moment)))
        )
    else:
        steps = yield from past.with_progress(store, past.last_change(store, gate, top))
    files = [difference(step.path, step.then, step.now) for step in steps]
    return Done(history.Differences(began=past.began(store), files=files))


def difference(path: str, before: FileState | None, after: FileState | None) -> history.Difference:
    return history.Difference(
        path=path,
        before=before.version.number if before else None,
        after=after.version.number if after else None,
        mode_before=before.mode if before else None,
        mode_after=after.mode if after else None,
    )


def refused_text(call: Call, query: history.RefusedText) -> Done:
    if (event := call.store.ledger.vouched(query.event)) is None:
        raise BadInput(f"There is no event {query.event}. `wardfs log` lists them.")
    before, after = refused_texts.sides(call.store, event)
    return Done(ProposedFile(path=event["path"], before=before, after=after, mode=None))
