"""A daemon's life: take the lock, check every strand, mount or take over, serve, and leave."""

import logging
import os
import resource
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from math import inf

import trio

from wardfs import libc, mountpoint
from wardfs.daemon import held_store, last_reading, lease_timer, mounting, veto_timer
from wardfs.daemon.alerts import Alerts
from wardfs.daemon.carried import Carried
from wardfs.daemon.file_events import FileEvents
from wardfs.daemon.handover import KEEPER_KILLED, Handover
from wardfs.daemon.keeper_link import NoKeeper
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
from wardfs.gate.file_calls import FileCalls
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.home import Record
from wardfs.store.events.ledger import Entry
from wardfs.store.failures import logged
from wardfs.store.store import Store

log = logging.getLogger(__name__)

_SETTLE_AFTER = 0.5  # seconds
# Seconds of processor time. A ward that takes longer checks the rest as it serves, and stays awake.
_LONGEST_CHECK = 0.5
_SAVE_WINDOWS = 600  # seconds of a veto window that a power cut may add, if the ward sleeps
_UNSAFE = "a bug in the daemon may have left newly guarded files open as free ones"


def run(record: Record, keeper: NoKeeper) -> bool:
    """Serve a ward. False if its mount was moved or unsafe, and it should be started again.

    If this raises under a keeper, the mount stays as it is, and another daemon takes it over.
    """
    _harden()
    with ExitStack() as stack:
        mount = stack.enter_context(closing(MountWatcher(record, keeper)))
        site = mounting.site(record, keeper, stack)
        handover = Handover(record, keeper, mount)
        held = stack.enter_context(ExitStack())  # as the lock is, until the store has closed
        stack.callback(handover.finish)
        loss = held_store.put_back(record.state, keeper.kept)
        store = stack.enter_context(closing(Store(record.state)))
        loss.refill_vault(store)
        gate = Gate(store)
        stack.enter_context(last_reading.carried(store, gate, record))
        dispatcher = Dispatcher(store, gate, record, mounted=True)
        folder = StateFolder(store, gate, record, held, dispatcher.warnings, keeper, site.lock)
        last_steps = stack.enter_context(ExitStack())
        for last_step in (folder.save, store.repeats.seal_all, store.settle):
            last_steps.callback(logged("The store could not be left in order")(last_step))
        alerts = Alerts(store, gate, record)
        if loss.files:
            folder.go_on_from(loss)
        held_store.let_go(keeper)
        watcher = VaultWatcher(store, gate, folder, dispatcher.warnings)
        held.callback(watcher.close)
        watcher.watch()
        unchecked = _check_strands(gate, keeper)
        listener = site.listen()
        operations = WardOperations(gate, FileCalls(store, gate), dispatcher.door.answer)
        operations.fs.is_checked = unchecked is None
        carried = Carried(store, dispatcher.door, operations.fs, alerts)
        device, strays = site.mount()
        unmounting = stack.enter_context(ExitStack())
        if not (keeper.is_successor or record.is_system):
            unmounting.callback(mountpoint.clear, record)
        has_died = handover.has_died
        handover.take(
            operations, carried, dispatcher.warnings, (site.lock, listener, device), stack
        )
        unmounting.pop_all()
        _record_start(record, store, handover, keeper, strays, has_died)
        handover.dues += (alerts.seconds_until_due, partial(_until_due, dispatcher, operations))
        handover.dues.append(lambda: inf if watcher.descriptor() and not unchecked else 0)
        parts = dispatcher, operations, watcher, folder, alerts, listener, mount
        serve = partial(_serve, record, *parts, handover, carried, unchecked)
        cause = trio.run(serve, instruments=[_Journaling(operations)])
        if handover.leaving and not handover.is_ending:
            last_steps.close()
            handover.pack(watcher.descriptor())
            log.info("Leaving the mount to the next daemon: %s", handover.leaving.name.lower())
            return True
        keeper.ask("end", "ended")
        if not record.is_system and cause != KEEPER_KILLED:
            unmounting.callback(mountpoint.clear, record)
        stack.callback(operations.release_all)
        if cause:
            with logged("The unmount could not be recorded"):
                store.ledger.append(Entry("unmount", reason=cause))
        log.info("Stopping: %s", cause or "the owner asked")
    return not mount.was_moved and cause != _UNSAFE


def _check_strands(gate: Gate, keeper: NoKeeper) -> Iterator[None] | None:
    """Check every surface. If calls are waiting and that takes long, return the rest to do."""
    sweep, began = gate.inspector.sweep(deep=True), time.thread_time()
    for _ in sweep:
        keeper.working()
        if keeper.is_successor and time.thread_time() - began > _LONGEST_CHECK:
            return sweep
    return None


def _record_start(
    record: Record,
    store: Store,
    handover: Handover,
    keeper: NoKeeper,
    strays: list[str],
    has_died: bool,
) -> None:
    """A daemon that takes over from one that left in order adds no event."""
    told = mountpoint.told_of(strays) if strays else None
    if told:
        log.warning("%s", told)
        handover.note_for_ever(told)
    with logged("The mount could not be recorded"):
        store.repeats.seal_all()
        if has_died:
            reason = f"the last daemon died: {keeper.death}"
            log.info("Going on, though %s", reason)
            store.ledger.append(Entry("restart", reason=reason))
        elif not keeper.is_successor:
            store.ledger.append(Entry("mount", reason=told))
    log.info("Took over %r" if keeper.is_successor else "Mounted %r", str(record.directory))


def _until_due(dispatcher: Dispatcher, operations: WardOperations) -> float:
    """The seconds for which the gate, the store and the mount have no work of their own."""
    store, gate, fs = dispatcher.store, dispatcher.gate, operations.fs
    is_timing = gate.leases or dispatcher.door.compactions or fs.pauses or fs.hidden.paths
    is_announcing = gate.unannounced or operations.helper_calls.pid > 0
    if is_timing or is_announcing or not store.is_settled or store.db.trouble():
        return 0
    return min((min(each.seconds_left, _SAVE_WINDOWS) for each in store.windows.all()), default=inf)


class _Journaling(trio.abc.Instrument):
    """Writes what the tasks have changed in the mount, as each handler does for itself."""

    def __init__(self, operations: WardOperations) -> None:
        self._flush = operations.recorder.flush

    def before_io_wait(self, timeout: float) -> None:
        self._flush()


def _harden() -> None:
    os.chdir("/")
    os.umask(0)  # the kernel has applied the caller's already
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    libc.hide_memory()


async def _serve(
    record: Record,
    dispatcher: Dispatcher,
    operations: WardOperations,
    watcher: VaultWatcher,
    folder: StateFolder,
    alerts: Alerts,
    listener: socket.socket,
    mount: MountWatcher,
    handover: Handover,
    carried: Carried,
    unchecked: Iterator[None] | None,
) -> str | None:
    """Run the daemon's tasks, and return why they ended, unless that was asked for or is no end."""
    store, gate, cause = dispatcher.store, dispatcher.gate, None
    file_events = FileEvents(operations, record.directory)

    def stop(why: str | None = None) -> None:
        nonlocal cause
        cause, handover.is_ending = why, True
        nursery.cancel_scope.cancel()

    async def announce(landed: Landed) -> None:
        """Tell the kernel of a commit, which stands whatever comes of this."""
        calls = None
        try:
            calls = absorb(operations.fs, landed)  # before any await, or nodes would be outdated
            if landed.new_policy:
                watcher.watch()
            await file_events.announce(calls)
        except Exception as error:
            tasks.report("announcing changes", error)
            if calls is None and landed.reclassified:
                stop(_UNSAFE)

    def answer(listener: socket.socket) -> None:
        tasks.start("answering commands", socket_server.run, listener)

    async def check_the_rest() -> None:
        for _ in unchecked or ():
            await trio.lowlevel.checkpoint()
        operations.fs.is_checked = True
        answer(listener)

    async def look_out() -> None:
        stop(await mount.run())

    async def wait_for_signal() -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            tasks.start("watching the mount", look_out)
            stop(f"the daemon got {signal.Signals(await anext(signals)).name}")

    async with trio.open_nursery() as nursery:
        tasks = Tasks(nursery, dispatcher.warnings)
        socket_server = server.Server(dispatcher, operations.fs.callers, announce, stop)
        store.ledger.listeners.append(handover.hear)
        tasks.start("checking the strands", check_the_rest)
        tasks.start("announcing changes", file_events.see_out)
        tasks.start("noting things for the next daemon", carried.run)
        tasks.start("watching the store", folder.run, answer)
        tasks.start("watching the vault", watcher.run)
        tasks.start("sending alerts", alerts.run)
        tasks.start("ending compactions", dispatcher.door.run)
        tasks.start("ending veto windows", veto_timer.run, store, gate, announce)
        tasks.start("ending leases", lease_timer.run, gate.leases)
        tasks.start("upkeep", Upkeep(store, gate, record).run)
        tasks.start("syncing the vault", _settle, store, gate)
        tasks.start("landing open logs", operations.fs.pauses.run)
        tasks.start("judging deletions", operations.fs.hidden.run, announce)
        nursery.start_soon(wait_for_signal)
        nursery.start_soon(handover.run, socket_server, stop, nursery.cancel_scope.cancel)
        await pump.serve(operations.fs.changes.journal.answered)
        stop(cause or UNMOUNTED)
    return cause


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
