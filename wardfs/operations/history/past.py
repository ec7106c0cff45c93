"""How the ward stood at an earlier time, and how it differs now."""

import sys
from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

from wardfs.errors import BadInput, StoreBroken
from wardfs.gate.gate import Gate
from wardfs.gate.integrity import strands
from wardfs.operations.call import Progress, progress
from wardfs.operations.editing import no_surface
from wardfs.operations.history.lives import goes_on
from wardfs.policy import POLICY_FILE, Policy
from wardfs.steps import Stepper, T, Work
from wardfs.store.store import Store
from wardfs.store.texts.history import Version
from wardfs.text import argument, counted, visible


class FileState(NamedTuple):
    version: Version
    mode: int


class FileChange(NamedTuple):
    """One file, then and now. None stands for no file."""

    path: str
    then: FileState | None
    now: FileState | None


def with_progress(store: Store, work: Work[T]) -> Generator[Progress, None, T]:
    """Report on work that takes a step or two for each version, as most here does."""
    with closing(Stepper(work)) as stepper:
        yield from progress(stepper, 2 * store.history.count())
    return stepper.result


def began(store: Store) -> int:
    first = store.history.version(POLICY_FILE, 1)
    return first.committed if first else 0


def version_of(store: Store, policy: Policy, path: str, number: int | None) -> Version:
    """Find a version, or say why not. None is the current one of a file that is gone."""
    history = store.history
    if version := history.version(path, number or 0):
        return version
    if not (latest := history.latest(path)):
        raise no_surface(store, policy, path)
    state = "is deleted, or no longer guarded" if number is None else f"has no version {number}"
    raise BadInput(
        f"{visible(path)} {state}. History holds {counted(latest, 'version')} of it: "
        f"see the last with `wardfs show {argument(f'{path}@{latest}')}`."
    )


def text_of(store: Store, path: str, version: Version) -> bytes:
    if not strands.is_vouched(store, path, version):
        raise StoreBroken(
            f"The ledger does not vouch for version {version.number} of {visible(path)}. "
            "Run `wardfs verify`."
        )
    return store.history.read(path, version)


def state_of(store: Store, path: str, version: Version, at: int = sys.maxsize) -> FileState:
    """A version, with the last mode that it had. A change of mode is no version of its own."""
    following = store.history.version(path, version.number + 1)
    end = following.seq if following else sys.maxsize
    mode = store.ledger.last_mode(path, version.seq, end, at)
    return FileState(version, version.mode if mode is None else mode)


def current(store: Store, path: str) -> FileState | None:
    surface = store.catalog.get(path)
    version = surface and store.history.version(path, surface.version)
    return FileState(version, surface.mode) if surface and version else None


def at(store: Store, gate: Gate, top: str, moment: int) -> Work[dict[str, FileState]]:
    """The guarded files within `top` at that moment. All files of one commit have one time."""
    is_known = False
    last: dict[str, Version] = {}
    for path, version in store.history.everything(top):
        is_known = True
        if version.committed <= moment:
            last[path] = version
        yield
    if not is_known:
        raise no_surface(store, gate.policy, top)
    found = {}
    for path, version in last.items():
        if version.removed is None or version.removed > moment:
            found[path] = state_of(store, path, version, moment)
        yield
    return found


def since(store: Store, top: str, then: dict[str, FileState]) -> list[FileChange]:
    """How the files differ now. It is one step of work, so no commit comes between them."""
    names = {top} if store.catalog.get(top) else {each.path for each in store.catalog.below(top)}
    steps = []
    for path in sorted(names.union(then)):
        old, surface = then.get(path), store.catalog.get(path)
        if (old and (old.version.hash, old.mode)) != (surface and (surface.hash, surface.mode)):
            steps.append(FileChange(path, old, current(store, path)))
    return steps


def last_change(store: Store, gate: Gate, top: str) -> Work[list[FileChange]]:
    """A file's last version or its deletion. For a folder, the last commit within it."""
    if latest := store.history.latest(top):
        now = current(store, top)
        old = store.history.version(top, latest - 1 if now else latest)
        was_there = old and (now is None or goes_on(store, top, old))
        made = now and FileState(now.version, now.version.mode)
        return [FileChange(top, state_of(store, top, old) if old and was_there else None, made)]
    last = 0
    for _, version in store.history.everything(top):
        last = max(last, version.removed or version.committed)
        yield
    steps = since(store, top, (yield from at(store, gate, top, last - 1)))
    return [s for s in steps if not (s.then and s.now and s.then.version == s.now.version)]
