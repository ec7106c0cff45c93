"""A daemon's life: take the lock, check every strand, mount, serve, and leave all on disk."""

import logging
import os
import resource
import signal
import socket
from contextlib import ExitStack, closing

import trio

from wardfs import libc, mountpoint
from wardfs.daemon import last_reading, lease_timer, mounting, veto_timer
from wardfs.daemon.alerts import Alerts
from wardfs.daemon.file_events import FileEvents
from wardfs.daemon.mount_watcher import UNMOUNTED, MountWatcher
from wardfs.daemon.readiness import Readiness
from wardfs.daemon.socket import server
from wardfs.daemon.socket.dispatch import Dispatcher
from wardfs.daemon.state_folder import StateFolder
from wardfs.daemon.tasks import Tasks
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
_UNSAFE = "a bug in the daemon may have left newly guarded files open as free ones"


def run(record: Record, readiness: Readiness) -> bool:
    """Serve a ward. False if its mount was moved or unsafe, and it should be started again."""
    _harden()
    with ExitStack() as stack:
        mount = stack.enter_context(closing(MountWatcher(record, readiness)))
        site = (mounting.System if record.is_system else mounting.Plain)(record, stack)
        held = stack.enter_context(ExitStack())  # as the lock is, until the store has closed
        store = stack.enter_context(closing(Store(record.state)))
        gate = Gate(store)
        stack.enter_context(last_reading.carried(store, gate, record))
        dispatcher = Dispatcher(store, gate, record, mounted=True)
        folder = StateFolder(store, gate, record, held, dispatcher.warnings)
        for last_step in (folder.save, store.repeats.seal_all, store.settle):
            stack.callback(logged("The store could not be left in order")(last_step))
        alerts = Alerts(store, gate, record)
        watcher = VaultWatcher(store, gate, folder, dispatcher.warnings)
        stack.callback(watcher.close)
        watcher.watch()
        for _ in gate.inspector.sweep(deep=True):
            readiness.working()
        listener = site.listen()
        operations = WardOperations(gate, FileCalls(store, gate), dispatcher.door.answer)
        strays = site.mount(operations)
        stack.callback(operations.release_all)
        told = mountpoint.told_of(strays) if strays else None
        if told:
            log.warning("%s", told)
            dispatcher.warnings.append(told)
        with logged("The mount could not be recorded"):
            store.repeats.seal_all()
            store.ledger.append(Entry("mount", reason=told))
        log.info("Mounted %r", str(record.directory))
        if cause := trio.run(
            _serve, record, dispatcher, operations, watcher, folder, alerts, listener, mount
        ):
            with logged("The unmount could not be recorded"):
                store.ledger.append(Entry("unmount", reason=cause))
        log.info("Stopping: %s", cause or "the owner asked")
    return not mount.was_moved and cause != _UNSAFE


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
) -> str | None:
    """Run the daemon's tasks, and return why they ended, unless the principal asked."""
    store, gate, cause = dispatcher.store, dispatcher.gate, None
    file_events = FileEvents(operations, record.directory)

    def stop(why: str | None = None) -> None:
        nonlocal cause
        cause = why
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

    async def look_out() -> None:
        stop(await mount.run())

    async def wait_for_signal() -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            tasks.start("watching the mount", look_out)
            stop(f"the daemon got {signal.Signals(await anext(signals)).name}")

    async with trio.open_nursery() as nursery:
        tasks = Tasks(nursery, dispatcher.warnings)
        socket_server = server.Server(dispatcher, operations.fs.callers, announce, stop)
        answer(listener)
        tasks.start("watching the store", folder.run, answer)
        tasks.start("watching the vault", watcher.run)
        tasks.start("sending alerts", alerts.run)
        tasks.start("ending compactions", dispatcher.door.run)
        tasks.start("ending veto windows", veto_timer.run, store, gate, announce)
        tasks.start("ending leases", lease_timer.run, gate.leases)
        tasks.start("syncing the vault", _settle, store, gate)
        tasks.start("landing open logs", operations.fs.pauses.run)
        tasks.start("judging deletions", operations.fs.hidden.run, announce)
        nursery.start_soon(wait_for_signal)
        await pump.serve()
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
