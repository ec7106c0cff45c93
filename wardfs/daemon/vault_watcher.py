"""Notices changes to the vault as they happen, so that a fray does not wait for a write."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress

import trio
from inotify_simple import INotify, flags

from wardfs import paths
from wardfs.daemon.state_folder import StateFolder, warn_unwatched
from wardfs.errors import WardError
from wardfs.gate.gate import Gate
from wardfs.store.failures import logged
from wardfs.store.store import Store

_LULL = 0.1  # seconds: most events are our own, and many then cost one look
_EVENTS = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
_EVENTS |= flags.MOVED_FROM | flags.MOVED_TO | flags.ONLYDIR


class VaultWatcher:
    def __init__(self, store: Store, gate: Gate, state: StateFolder, warnings: list[str]) -> None:
        self._store, self._gate = store, gate
        self._state = state
        self._warnings = warnings
        state.on_new_vault = self.watch
        self._folders: dict[int, str] = {}
        self._inotify: INotify | None = None
        self._is_behind = False  # events were read, and a failure came before all were followed
        try:
            self._inotify = INotify(nonblocking=True)
        except OSError as error:
            warn_unwatched("Part of the vault", error, self._warnings)

    def watch(self, top: str = "") -> None:
        """Watch each folder from `top` down that can hold a surface, wherever it moves."""
        vault, leads = self._store.vault, self._gate.policy.leads_to_surface
        self._add(top)
        for path, found in vault.walk(top, leads, skip=self._gate.inspector.is_sound):
            if stat.S_ISDIR(found.st_mode) and leads(path):
                self._add(path)

    async def run(self) -> None:
        while self._inotify:
            if not self._is_behind:
                await trio.lowlevel.wait_readable(self._inotify)
            await trio.sleep(_LULL)
            is_behind, self._is_behind = self._is_behind, True
            with suppress(OSError, WardError):  # its own task tells of that
                self._state.save()  # a vault that went with the store is put back, not snapped
            with logged("A change in the vault could not be checked"):
                for step, _ in enumerate(self._follow(self._inotify, is_behind), 1):
                    if not step % 50:
                        await trio.lowlevel.checkpoint()
            self._is_behind = False

    def descriptor(self) -> int | None:
        """What becomes readable at the next change, if every earlier one has been followed."""
        return self._inotify.fileno() if self._inotify and not self._is_behind else None

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
            self._inotify = None

    def _follow(self, inotify: INotify, everything: bool) -> Iterator[None]:
        files: set[str] = set()
        folders = {""} if everything else set()
        for event in inotify.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                folders.add("")
            elif event.mask & flags.IGNORED:
                self._folders.pop(event.wd, None)
            elif event.name and event.wd in self._folders:
                path = paths.join(self._folders[event.wd], paths.decode(os.fsencode(event.name)))
                (folders if event.mask & flags.ISDIR else files).add(path)
        policy, inspector = self._gate.policy, self._gate.inspector
        for folder in filter(policy.leads_to_surface, sorted(folders)):
            self.watch(folder)
            yield from inspector.sweep(folder, deep=False)
        for path in files:
            if policy.rule(path).guarded or policy.leads_to_surface(path):
                inspector.glance(path)
                yield

    def _add(self, folder: str) -> None:
        try:
            with (
                suppress(FileNotFoundError, NotADirectoryError, PermissionError),
                self._store.vault.pinned(folder) as name,
            ):
                if self._inotify:
                    self._folders[self._inotify.add_watch(name, _EVENTS)] = folder
        except OSError as error:
            warn_unwatched("Part of the vault", error, self._warnings)
