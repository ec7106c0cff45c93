"""The ledger, old versions, and the check of both."""

from wardfs.daemon.handlers.call import Call, Done, Handlers, Steps
from wardfs.errors import BadInput, StoreBroken
from wardfs.gate import audit, strands
from wardfs.gate.gate import Gate
from wardfs.gate.principal import no_surface
from wardfs.messages import history, timestamp
from wardfs.text import argument, counted, visible

_LONGEST_PAGE = 1000
_MOST_PROBLEMS = 1000


def _log(call: Call, query: history.Log) -> Done:
    store = call.gate.store
    before = query.before or store.ledger.head() + 1
    found = []
    for said in store.ledger.newest(query.path, before, min(query.limit, _LONGEST_PAGE)):
        count = store.repeats.count(said["seq"])
        try:
            found.append(history.Event(**{**said, "time": timestamp(said["time"]), "count": count}))
        except (ValueError, TypeError, KeyError, OverflowError):
            found.append(
                history.Event(seq=said["seq"], time=timestamp(0), event="unreadable", writer="")
            )
    return Done(found)


def _content(gate: Gate, path: str, number: int | None) -> history.Content:
    store = gate.store
    gate.inspector.glance(path)
    surface, latest = store.catalog.get(path), store.history.latest(path)
    if not latest and not surface:
        raise no_surface(gate, path)
    if surface and number in (None, surface.version):
        data = bytes(store.bodies.of(surface).data)
        return history.Content(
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
    return history.Content(path=path, version=version.number, hash=version.hash.hex(), data=data)


def _show(call: Call, query: history.Show) -> Done:
    return Done(_content(call.gate, query.path, query.version))


def _verify(call: Call, query: history.Verify) -> Steps:
    store = call.gate.store
    total = audit.steps(store)
    problems: list[str] = []
    for done, problem in enumerate(audit.problems(call.gate)):
        if problem and len(problems) < _MOST_PROBLEMS:
            problems.append(problem)
        yield min(done, total), total
    found = history.Verification(
        ok=not problems,
        surfaces=len(store.catalog),
        versions=store.history.count(),
        events=store.ledger.head(),
        problems=problems,
    )
    return Done(found)


HANDLERS: Handlers = {history.Log: _log, history.Show: _show, history.Verify: _verify}
