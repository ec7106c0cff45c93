"""Carries out the moves of a burst that take files to free names.

A commit can rename only one thing, so each file is copied first, and the commit then deletes it.
A crash between the two leaves a copy too many, and loses nothing.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from wardfs import paths
from wardfs.errors import Refused
from wardfs.policy import Policy
from wardfs.store.store import Store
from wardfs.text import argument, visible


@contextmanager
def copied(store: Store, policy: Policy, number: int, moves: Mapping[str, str]) -> Iterator[None]:
    """Put a copy of each source at its target. The copies go again if the block fails."""
    with ExitStack() as undo:
        for source, target in moves.items():
            try:
                if policy.rule(target, is_link=store.catalog.is_link(source)).guarded:
                    raise FileExistsError(0, "that name is guarded now")
                _copy(store, source, target, undo)
            except OSError as error:
                raise Refused(
                    f"{visible(source)} cannot be moved to {visible(target)}: {error.strerror}. "
                    f"`wardfs approve {number} --leave-out {argument(source)}` applies the rest."
                ) from None
        yield
        undo.pop_all()


def _copy(store: Store, source: str, target: str, undo: ExitStack) -> None:
    surface = store.catalog.get(source)
    assert surface
    store.mirror.make_folders(target, surface.uid, surface.gid)
    if surface.is_link:
        with store.vault.at(target) as (folder, name):
            os.symlink(bytes(store.bodies.of(surface).data), name, dir_fd=folder)
        undo.callback(_remove, store, target)
        store.vault.sync(paths.split(target)[0])
        return
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with open(store.vault.open(target, flags), "wb") as copy:
        undo.callback(_remove, store, target)
        copy.write(store.bodies.of(surface).data)
        copy.flush()
        with suppress(PermissionError):
            os.fchown(copy.fileno(), surface.uid, surface.gid)
        os.fchmod(copy.fileno(), surface.mode & 0o777)
        os.utime(copy.fileno(), ns=(surface.atime, surface.mtime))
        os.fsync(copy.fileno())
    store.vault.sync(paths.split(target)[0])


def _remove(store: Store, path: str) -> None:
    with suppress(OSError), store.vault.at(path) as (folder, name):
        os.unlink(name, dir_fd=folder)
