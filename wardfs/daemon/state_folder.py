"""Puts the ward's state folder back when it is removed under the daemon, so that the ward goes on.

`Rescue` saves the store. Once it has had to, this also replaces whatever else has gone: the folder
with its lock and record, the spool, the vault and the control socket.
"""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack

import trio
from inotify_simple import INotify, flags

from wardfs import disk
from wardfs.daemon.handover.held_store import Loss
from wardfs.daemon.keeper_link import NoKeeper
from wardfs.daemon.mounting import LOCK
from wardfs.daemon.socket import server
from wardfs.errors import WardError
from wardfs.gate.gate import Gate
from wardfs.home import Record
from wardfs.keeper.link import LISTENER
from wardfs.store.failures import Unsaved
from wardfs.store.rescue import Rescue
from wardfs.store.store import Store

log = logging.getLogger(__name__)

# Not each write, since the store's and the log's are our own.
_EVENTS = flags.CLOSE_WRITE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF
_RETRY = 5  # seconds, while something cannot be put back


class StateFolder:
    def __init__(
        self,
        store: Store,
        gate: Gate,
        record: Record,
        stack: ExitStack,
        warnings: list[str],
        keeper: NoKeeper,
        lock: int,
    ) -> None:
        """Start watching. What it opens lasts as long as `stack`."""
        self._store, self._gate, self._record, self._stack = store, gate, record, stack
        self.on_new_vault: Callable[[], None] = lambda: None
        self._warnings, self._keeper = warnings, keeper
        self._locked = os.fstat(lock)
        self._is_new = False  # the folder is another, and has no socket of ours yet
        self._rescue = Rescue(store, self._make_folder)
        self._inotify: INotify | None = None
        self._watch()

    async def run(self, answer: Callable[[socket.socket], None]) -> None:
        """Put back what goes, at once: until then, a kill would lose the store.

        That is why it does not share the vault's watcher, which lets events gather.
        `answer` is given each new control socket.
        """
        while self._inotify:
            self._inotify.read(timeout=0)
            try:
                if self.save():
                    self._make_socket(answer)
            except Unsaved:  # it has been logged, and each write is told
                await trio.sleep(_RETRY)
            except (WardError, OSError) as error:
                log.error("The ward's state folder could not be put back: %s", error)
                await trio.sleep(_RETRY)
            else:
                await trio.lowlevel.wait_readable(self._inotify)

    def save(self) -> bool:
        """Put back all but the socket. True if that was ever needed. Raises while it cannot."""
        try:
            self._rescue.check()
        except Unsaved:
            raise
        except WardError:  # trying again would not help, and each write is told
            return False
        if self._rescue.has_acted:
            self._make_folder()
            self._make_vault()
        return self._rescue.has_acted

    def go_on_from(self, loss: Loss) -> None:
        """Record what was put back before the store was opened, and see to the rest."""
        self._rescue.record_earlier(loss.files, loss.set_aside, has_lost_vault=loss.of_vault)
        self.save()

    def _watch(self) -> None:
        try:
            self._inotify = self._inotify or self._stack.enter_context(INotify(nonblocking=True))
            self._inotify.add_watch(self._record.state, _EVENTS)
        except OSError as error:
            warn_unwatched("The store", error, self._warnings)

    def _make_folder(self) -> None:
        record = self._record
        for folder in (*reversed(record.state.parents), record.state):
            if not folder.is_dir():
                folder.mkdir(0o700)
                disk.sync_folder(folder.parent)
        if not os.path.samestat(found := os.stat(record.state), self._locked):
            self._keeper.keep(LOCK, self._stack.enter_context(record.locked(0)))
            self._locked, self._is_new = found, True
            self._watch()  # what is saved there next wakes `run`
        if not os.path.lexists(record.file):
            record.enter(record.phase)

    def _make_vault(self) -> None:
        store = self._store
        (self._record.state / "spool").mkdir(0o700, exist_ok=True)
        if store.vault.reopen():
            for path in [each.path for each in store.catalog if not store.vault.lstat(each.path)]:
                store.catch_up(path)
            self._gate.on_unsettled()
            self.on_new_vault()
            self._rescue.record_new_vault()

    def _make_socket(self, answer: Callable[[socket.socket], None]) -> None:
        record = self._record
        if not record.is_system and (self._is_new or not record.socket_file.is_socket()):
            listener = self._stack.enter_context(server.listen(record))
            self._keeper.keep(LISTENER, listener.fileno())
            answer(listener)
        self._is_new = False


def warn_unwatched(what: str, error: OSError, warnings: list[str]) -> None:
    warning = (
        f"{what} cannot be watched ({error.strerror}), so a change there is found only at the "
        "next write, `status` or `verify`. Raise the fs.inotify limits."
    )
    if warning not in warnings:
        log.warning("%s", warning)
        warnings.append(warning)
