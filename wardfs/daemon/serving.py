"""The tasks of a daemon that serves, and when none of them has work."""

import signal
import socket
import time
from dataclasses import dataclass, field
from math import inf

import trio

from wardfs.daemon import lease_timer, veto_timer
from wardfs.daemon.alerts import Alerts
from wardfs.daemon.file_events import FileEvents
from wardfs.daemon.handover import Handover
from wardfs.daemon.handover.carried import Carried
from wardfs.daemon.mount_watcher import UNMOUNTED, MountWatcher
from wardfs.daemon.socket import server
from wardfs.daemon.socket.dispatch import Dispatcher
from wardfs.daemon.state_folder import StateFolder
from wardfs.daemon.tasks import Tasks
from wardfs.daemon.upkeep import Upkeep
from wardfs.daemon.vault_watcher import VaultWatcher
from wardfs.fs import pump
from wardfs.fs.adapter import WardOperations
from wardfs.fs.file_events import absorb
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.home import Record
from wardfs.store.failures import logged
from wardfs.store.store import Store

UNSAFE = "a bug in the daemon may have left newly guarded files open as free ones"

_SETTLE_AFTER = 0.5  # seconds
_SLICE = 0.001  # seconds of checking between turns for the mount
_LONGEST_CHECK = 2  # seconds of processor time. Commands wait for it, so a slower ward stays awake
_SAVE_WINDOWS = 600  # seconds that a power cut may add to a veto window, if the ward sleeps


@dataclass
class Serving:
    record: Record
    dispatcher: Dispatcher
    operations: WardOperations
    watcher: VaultWatcher
    folder: StateFolder
    alerts: Alerts
    mount: MountWatcher
    handover: Handover
    carried: Carried
    listener: socket.socket
    check_time: float  # that checking every strand has taken
    cause: str | None = field(default=None, init=False)  # of the end, unless the owner asked
    is_ending: bool = field(default=False, init=False)  # the mount, and not only this daemon

    def run(self) -> None:
        """Serve until the mount ends, or this daemon leaves it to another."""
        trio.run(self._run, instruments=[_Journaling(self.operations)])

    async def _run(self) -> None:
        dispatcher, fs = self.dispatcher, self.operations.fs
        store, gate, announce = dispatcher.store, dispatcher.gate, self._announce
        self._file_events = FileEvents(self.operations, self.record.directory)
        self._upkeep = Upkeep(store, gate, self.record)
        self._server = server.Server(dispatcher, fs.callers, announce, self._stop)
        store.ledger.listeners.append(self.handover.hear)
        async with trio.open_nursery() as nursery:
            self._tasks = tasks = Tasks(nursery, dispatcher.warnings)
            self._leave = nursery.cancel_scope.cancel
            tasks.start("checking the strands", self._check_and_answer)
            tasks.start("announcing changes", self._file_events.see_out)
            tasks.start("noting things for the next daemon", self.carried.run)
            tasks.start("watching the store", self.folder.run, self._answer)
            tasks.start("watching the vault", self.watcher.run)
            tasks.start("sending alerts", self.alerts.run)
            tasks.start("ending compactions", dispatcher.door.run)
            tasks.start("ending veto windows", veto_timer.run, store, gate, announce)
            tasks.start("ending leases", lease_timer.run, gate.leases)
            tasks.start("upkeep", self._upkeep.run)
            tasks.start("syncing the vault", _settle, store, gate)
            tasks.start("landing open logs", fs.pauses.run)
            tasks.start("judging deletions", fs.hidden.run, announce)
            nursery.start_soon(self._wait_for_signal)
            orders = self._server, self._until_due, self._stop, self._leave
            nursery.start_soon(self.handover.run, *orders)
            await pump.serve(fs.changes.journal.answered)
            self._stop(self.cause or UNMOUNTED)

    def _stop(self, cause: str | None = None) -> None:
        self.cause, self.is_ending = cause, True
        self._leave()

    def _until_due(self) -> float:
        """For how many seconds no task has work. A task that keeps time must be counted here."""
        store, gate, fs = self.dispatcher.store, self.dispatcher.gate, self.operations.fs
        is_timing = gate.leases or self.dispatcher.door.compactions or fs.pauses or fs.hidden.paths
        is_announcing = gate.unannounced or self.operations.helper_calls.pid > 0
        is_checked = fs.is_checked and self.watcher.descriptor() is not None
        is_safe = store.is_settled and not store.db.trouble()
        is_quick = self.check_time < _LONGEST_CHECK
        if is_timing or is_announcing or not (is_checked and is_safe and is_quick):
            return 0
        windows = (min(each.seconds_left, _SAVE_WINDOWS) for each in store.windows.all())
        others = self.alerts.seconds_until_due(), self._upkeep.seconds_until_due()
        return min(min(windows, default=inf), *others)

    async def _announce(self, landed: Landed) -> None:
        """Tell the kernel of a commit, which stands whatever comes of this."""
        calls = None
        try:
            calls = absorb(self.operations.fs, landed)  # before any await outdates the nodes
            if landed.new_policy:
                self.watcher.watch()
            await self._file_events.announce(calls)
        except Exception as error:
            self._tasks.report("announcing changes", error)
            if calls is None and landed.reclassified:
                self._stop(UNSAFE)

    def _answer(self, listener: socket.socket) -> None:
        self._tasks.start("answering commands", self._server.run, listener)

    async def _check_and_answer(self) -> None:
        """Check every strand if that is still to do, and only then take commands.

        Calls were waiting for a daemon that took over, so it checks each file as that is opened.
        """
        if not (fs := self.operations.fs).is_checked:
            await trio.sleep(_SLICE)
            began = time.thread_time()
            with logged("The strands could not be checked"):
                for _ in self.dispatcher.gate.inspector.sweep(deep=True):
                    if (spent := time.thread_time() - began) > _SLICE:
                        self.check_time += spent
                        await trio.lowlevel.checkpoint()
                        began = time.thread_time()
                fs.is_checked = True
        self._answer(self.listener)

    async def _look_out(self) -> None:
        self._stop(await self.mount.run())

    async def _wait_for_signal(self) -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            self._tasks.start("watching the mount", self._look_out)
            self._stop(f"the daemon got {signal.Signals(await anext(signals)).name}")


class _Journaling(trio.abc.Instrument):
    """Writes what the tasks have changed in the mount, as each handler does for itself."""

    def __init__(self, operations: WardOperations) -> None:
        self._flush = operations.recorder.flush

    def before_io_wait(self, timeout: float) -> None:
        self._flush()


async def _settle(store: Store, gate: Gate) -> None:
    """Put the vault on disk after each commit, and else sleep: an idle ward takes no CPU."""
    while True:
        if store.is_settled:
            woken = trio.Event()
            gate.on_unsettled = woken.set
            await woken.wait()
        await trio.sleep(_SETTLE_AFTER)
        with logged("The vault could not be synced"):
            store.settle()
        if not store.is_settled:
            await trio.sleep(10 * _SETTLE_AFTER)
