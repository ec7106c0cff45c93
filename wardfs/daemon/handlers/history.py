"""Old versions: showing and comparing them, going back to them, and dropping them."""

from collections.abc import Generator
from contextlib import closing
from itertools import count

from wardfs.daemon.handlers import ledger
from wardfs.daemon.handlers.call import Call, Done, Handlers, Progress, Steps
from wardfs.errors import BadInput
from wardfs.gate.gate import Gate
from wardfs.messages import history, timestamp
from wardfs.operations.history import copies, past, pruning, restoring
from wardfs.operations.history.past import State, T, Work
from wardfs.store.store import Store


def _told(gate: Gate, work: Work[T]) -> Generator[Progress, None, T]:
    """Most of this work takes a step or two for each version."""
    total, done = 2 * gate.store.history.count(), count()
    with closing(work):
        while True:
            try:
                next(work)
            except StopIteration as end:
                result: T = end.value
                return result
            yield min(next(done), total), total


def _show(call: Call, query: history.Show) -> Done:
    gate, path = call.gate, query.path
    gate.inspector.glance(path)
    surface = gate.store.catalog.get(path)
    if surface and query.version in (None, surface.version):
        number, digest, data = surface.version, surface.hash, gate.store.bodies.of(surface).data
    else:
        version = past.version_of(gate, path, query.version)
        number, digest = version.number, version.hash
        data = bytearray(past.text_of(gate.store, path, version))
    return Done(history.Content(path=path, version=number, hash=digest.hex(), data=bytes(data)))


def _diff(call: Call, query: history.Diff) -> Steps:
    gate, store, top = call.gate, call.gate.store, query.path or ""

    def state(number: int) -> State:
        return past.state_of(store, top, past.version_of(gate, top, number))

    if query.version is not None:
        now = past.current(store, top) if query.to is None else state(query.to)
        steps = [past.Step(top, state(query.version), now)]
    elif query.since is not None:
        moment = max(query.since - 1, past.began(store))
        steps = past.since(store, top, (yield from _told(gate, past.at(gate, top, moment))))
    else:
        steps = yield from _told(gate, past.last_change(gate, top))
    files = [_difference(step.path, step.then, step.now) for step in steps]
    return Done(history.Differences(began=past.began(store), files=files))


def _difference(path: str, before: State | None, after: State | None) -> history.Difference:
    return history.Difference(
        path=path,
        before=before.version.number if before else None,
        after=after.version.number if after else None,
        mode_before=before.mode if before else None,
        mode_after=after.mode if after else None,
    )


def _restore(call: Call, asked: history.Restore | history.PlanRestore) -> Steps:
    gate, store, top = call.gate, call.gate.store, asked.path or ""
    if asked.at is not None:
        plan = yield from _told(gate, restoring.to_time(gate, top, asked.at))
        what = f"as at {timestamp(asked.at - asked.at % 10**9)}"
    elif asked.version is not None:
        plan, what = restoring.to_version(gate, top, asked.version), f"as version {asked.version}"
    elif asked.without == "last":
        plan, what = restoring.without(gate, top, None), "without its last change"
    elif asked.without:
        plan = restoring.without(gate, top, asked.without)
        what = f"without version {' to '.join(map(str, dict.fromkeys(asked.without)))}"
    else:
        raise BadInput("Name what to go back to: a version or a time.")
    files = [_difference(step.path, step.now, step.then) for step in plan.steps]
    answer = history.Restoration(files=files, left=plan.left)
    if isinstance(asked, history.PlanRestore):
        return Done(answer)
    was_there = store.catalog.get(top) or store.catalog.names_in(top)
    undo_at = store.clock() - 1 if was_there else None
    reason = f"{what}: {asked.reason}" if asked.reason else what
    landed = restoring.carry_out(gate, call.writer, plan, reason)
    more = {"warnings": list(landed.warnings), "undo_at": undo_at}
    return Done(answer.model_copy(update=more), landed)


def _prune(call: Call, asked: history.Prune | history.PlanPrune) -> Steps:
    gate, store = call.gate, call.gate.store
    if isinstance(asked, history.PlanPrune):
        plan = yield from _told(gate, pruning.plan(gate, asked))
        return Done(_pruning(store, plan, 0))
    with pruning.alone(store):
        plan = yield from _told(gate, pruning.plan(gate, asked))
        before = store.db.size()
        if plan.versions or plan.proposals or store.erasure.is_owed():
            yield from _told(gate, pruning.carry_out(gate, call.writer, asked, plan))
    return Done(_pruning(store, plan, max(0, before - store.db.size())))


def _pruning(store: Store, plan: pruning.Plan, freed: int) -> history.Pruning:
    proposals = [each.id for each in plan.proposals]

    def holders(found: copies.Holders) -> history.Holders:
        current = {each.path: each.version for each in store.catalog}
        old = {
            path: sorted(set(numbers) - {current.get(path, 0), *plan.versions.get(path, ())})
            for path, numbers in found.versions.items()
        }
        return history.Holders(
            versions={path: pruning.spans(numbers) for path, numbers in old.items() if numbers},
            current=[path for path, each in found.versions.items() if current.get(path) in each],
            proposals=sorted(set(found.proposals).difference(proposals)),
        )

    return history.Pruning(
        versions={path: pruning.spans(numbers) for path, numbers in plan.versions.items()},
        proposals=proposals,
        kept=plan.kept,
        resets_baseline=plan.resets_baseline,
        lost_text_in=holders(plan.lost),
        added_text_in=holders(plan.added),
        freed_bytes=freed,
    )


HANDLERS: Handlers = {
    **ledger.HANDLERS,
    history.Show: _show,
    history.Diff: _diff,
    history.Restore: _restore,
    history.PlanRestore: _restore,
    history.Prune: _prune,
    history.PlanPrune: _prune,
}
