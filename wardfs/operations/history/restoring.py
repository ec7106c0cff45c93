"""Going back. It is one more change through the gate, so nothing is lost by it."""

import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from wardfs import paths
from wardfs.errors import BadInput, OverLimit, Refused, StoreBroken
from wardfs.gate.change import Change, Order, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.messages import history, timestamp
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.editing import land, owned_like_folder
from wardfs.operations.history import past
from wardfs.operations.history.lives import goes_on
from wardfs.operations.history.past import FileChange
from wardfs.operations.history.showing import difference
from wardfs.operations.history.undoing import without_change
from wardfs.policy import POLICY_FILE, Policy, load
from wardfs.steps import Work
from wardfs.store.permit import Edit, Meta, Remove, Restat, Write
from wardfs.store.store import Store
from wardfs.store.texts.history import Version
from wardfs.text import argument, size, visible


@dataclass(slots=True)
class RestorePlan:
    """What a restore would do. It is good until the next step of work, when a commit may come."""

    steps: list[FileChange] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)  # path: why it stays as it is


def to_version(store: Store, gate: Gate, path: str, number: int) -> RestorePlan:
    then = past.state_of(store, path, past.version_of(store, gate.policy, path, number))
    _must_be_guarded(gate.policy, path, then.version)
    return _planned(store, gate, past.since(store, path, {path: then}), {})


def to_time(store: Store, gate: Gate, top: str, moment: int) -> Work[RestorePlan]:
    then = yield from past.at(store, gate, top, moment)
    if not then:
        raise BadInput(
            f"{visible(top)} did not exist then, or was not guarded. `wardfs log {argument(top)}` "
            f"says when it came, and `wardfs rm {argument(top)}` deletes it."
        )
    if top in then:
        _must_be_guarded(gate.policy, top, then[top].version)
    was_guarded = yield from _guard_at(store, gate, moment)

    def why_left(step: FileChange) -> str | None:
        if step.path == POLICY_FILE and step.then and not top:
            name = f"{POLICY_FILE}@{step.then.version.number}"
            return f"the rules go back only by name: `wardfs restore {name}`"
        if step.then and not _is_guarded(gate.policy, step.path, step.then.version):
            name = argument(f"{step.path}@{step.then.version.number}")
            return f"it is not guarded now: `wardfs show {name}` prints it as it was"
        if not step.then and step.now and not was_guarded(step.path, step.now.version):
            return "it was not guarded then, so history cannot say how it was"
        return None

    texts: dict[str, bytes] = {}
    steps = [step for step in past.since(store, top, then) if not why_left(step)]
    _must_fit(gate.policy, steps)
    for step in steps:
        _edit(store, step, texts)
        yield
    steps = past.since(store, top, then)  # again: the mount has been served since
    left = {step.path: why for step in steps if (why := why_left(step))}
    plan = _planned(store, gate, [step for step in steps if step.path not in left], texts)
    plan.left = left
    return plan


def without(store: Store, gate: Gate, path: str, changes: tuple[int, int] | None) -> RestorePlan:
    """The file as it would be without the changes that made these versions, or without its last."""
    first, last = changes or (store.history.latest(path),) * 2
    start, end = (past.version_of(store, gate.policy, path, number) for number in (first, last))
    _must_be_guarded(gate.policy, path, end)
    if (now := past.current(store, path)) is None:
        if changes is None:
            return to_version(store, gate, path, last)
        raise BadInput(
            f"{visible(path)} is deleted. Bring it back first, with `wardfs undo {argument(path)}`."
        )
    old = store.history.version(path, start.number - 1)
    if old is None or not goes_on(store, path, old):
        raise BadInput(
            f"Version {first} made {visible(path)}, so there is no text to go back to. "
            f"`wardfs rm {argument(path)}` deletes it."
        )
    if old.is_link or end.is_link or now.version.is_link:
        if end.number == now.version.number:
            return to_version(store, gate, path, old.number)
        raise Refused(
            f"{visible(path)} was not changed: it is or was a symlink, and has changed since. "
            f"`wardfs restore {argument(f'{path}@{old.number}')}` goes back to before that change."
        )
    data = without_change(*(past.text_of(store, path, each) for each in (old, end, now.version)))
    if data is None:
        before, after = (argument(f"{path}@{number}") for number in (old.number, last))
        raise Refused(
            f"{visible(path)} was not changed: that text has been edited since, or stands in it "
            f"twice. See it with `wardfs diff {before} {after}`, and take it out with "
            f"`wardfs edit {argument(path)}`."
        )
    _must_hold(store, gate, [path])
    if data == past.text_of(store, path, now.version):
        return RestorePlan()
    return RestorePlan([FileChange(path, past.FileState(old, now.mode), now)], [Write(path, data)])


def carry_out(store: Store, gate: Gate, writer: Writer, plan: RestorePlan, reason: str) -> Landed:
    if not plan.edits:
        return Landed()
    return land(store, gate, Change(tuple(plan.edits), writer, Order("restore", reason)))


def _planned(
    store: Store, gate: Gate, steps: list[FileChange], texts: dict[str, bytes]
) -> RestorePlan:
    _must_hold(store, gate, [step.path for step in steps])
    for step in steps:
        if step.now is None and (other := _in_the_way(store, step.path)):
            raise Refused(
                f"Nothing was restored: {visible(step.path)} cannot come back, as {visible(other)} "
                f"is {'a folder' if other == step.path else 'no folder'} now. Move that away first."
            )
    return RestorePlan(steps, [_edit(store, step, texts) for step in steps])


def _edit(store: Store, step: FileChange, texts: dict[str, bytes]) -> Edit:
    path, then, now = step
    if then is None:
        return Remove(path)
    if (
        now
        and now.version.hash == then.version.hash
        and now.version.is_link == then.version.is_link
    ):
        return Restat(path, Meta(then.mode))
    if path not in texts:
        try:
            texts[path] = past.text_of(store, path, then.version)
        except StoreBroken as error:
            raise Refused(f"Nothing was restored. {error}") from error
    meta = Meta(then.mode) if now else owned_like_folder(store, path, then.mode)
    return Write(path, texts[path], meta)


def _guard_at(store: Store, gate: Gate, moment: int) -> Work[Callable[[str, Version], bool]]:
    """Tell which paths were guarded then. A file that was free has not been made since."""
    rules = (yield from past.at(store, gate, POLICY_FILE, moment)).get(POLICY_FILE)
    try:
        data = store.history.read(POLICY_FILE, rules.version) if rules else b""
        policy = load(data, max_bytes=len(data))
    except (StoreBroken, BadInput):
        return lambda path, version: False
    return partial(_is_guarded, policy)


def _is_guarded(policy: Policy, path: str, version: Version) -> bool:
    return policy.rule(path, is_link=version.is_link).guarded


def _must_be_guarded(policy: Policy, path: str, version: Version) -> None:
    if not _is_guarded(policy, path, version):
        raise BadInput(
            f"{visible(path)} is not guarded now, so a restore could not be undone. "
            f"`wardfs show {argument(f'{path}@{version.number}')}` prints it as it was."
        )


def _must_hold(store: Store, gate: Gate, names: list[str]) -> None:
    """Refuse damaged files. The gate would too, but a dry run must say so as well."""
    for path in names:
        gate.inspector.glance(path)
    if troubles := [each.message for path in names if (each := store.tensions.get(path))]:
        lines = ["Nothing was restored:", *troubles[:10], "`wardfs status` says how to mend that."]
        raise Refused("\n".join(lines))


def _in_the_way(store: Store, path: str) -> str | None:
    for each in (path, *paths.folders_of(path)):
        found = store.vault.lstat(each)
        if found and stat.S_ISDIR(found.st_mode) == (each == path):
            return each
    return None


def _must_fit(policy: Policy, steps: list[FileChange]) -> None:
    most = policy.limits.staged_bytes
    if sum(step.then.version.size for step in steps if step.then) > most:
        raise OverLimit(
            f"Nothing was restored: that is over {size(most)} at once. Restore a folder at a "
            "time, or raise max_staged_bytes under [wardfs] in ward.toml."
        )


def restore(call: Call, asked: history.Restore | history.PlanRestore) -> Steps:
    gate, store, top = call.gate, call.store, asked.path or ""
    if asked.at is not None:
        plan = yield from past.with_progress(store, to_time(store, gate, top, asked.at))
        what = f"as at {timestamp(asked.at - asked.at % 10**9)}"
    elif asked.version is not None:
        plan, what = to_version(store, gate, top, asked.version), f"as version {asked.version}"
    elif asked.without == "last":
        plan, what = without(store, gate, top, None), "without its last change"
    elif asked.without:
        plan = without(store, gate, top, asked.without)
        what = f"without version {' to '.join(map(str, dict.fromkeys(asked.without)))}"
    else:
        raise BadInput("Name what to go back to: a version or a time.")
    files = [difference(step.path, step.now, step.then) for step in plan.steps]
    answer = history.Restoration(files=files, left=plan.left)
    if isinstance(asked, history.PlanRestore):
        return Done(answer)
    was_there = store.catalog.get(top) or store.catalog.names_in(top)
    undo_at = store.clock() - 1 if was_there else None
    reason = f"{what}: {asked.reason}" if asked.reason else what
    landed = carry_out(store, gate, call.writer, plan, reason)
    more = {"warnings": list(landed.warnings), "undo_at": undo_at}
    return Done(answer.model_copy(update=more), landed)
