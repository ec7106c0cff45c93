"""A daemon's life: take the lock, check every strand, mount, serve, and leave all on disk."""

import ctypes
import logging
import os
import resource
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing

import trio

from wardfs import mountpoint
from wardfs.daemon import mounting, veto_timer
from wardfs.daemon.alerts import Alerts
from wardfs.daemon.file_events import Announcer
from wardfs.daemon.mount_watcher import UNMOUNTED, Lookout
from wardfs.daemon.readiness import Starter
from wardfs.daemon.socket import server
from wardfs.daemon.socket.dispatch import Service
from wardfs.daemon.state_folder import StateFolder
from wardfs.daemon.tasks import Tasks
from wardfs.daemon.vault_watcher import Watcher
from wardfs.errors import WardError
from wardfs.fs import pump
from wardfs.fs.adapter import WardOperations
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.home import Record
from wardfs.store.ledger import Entry
from wardfs.store.store import Store

log = logging.getLogger(__name__)

_SETTLE_AFTER = 0.5  # seconds
_PR_SET_DUMPABLE = 4
_UNSAFE = "a bug in the daemon may have left newly guarded files open as free ones"


def run(record: Record, starter: Starter) -> bool:
    """False if it stopped because its mount was moved or unsafe, and should be started again."""
    _harden()
    with ExitStack() as stack:
        lookout = stack.enter_context(closing(Lookout(record, starter)))
        site = (mounting.System if record.is_system else mounting.Plain)(record, stack)
        held = stack.enter_context(ExitStack())  # as the lock is, until the store has closed
        store = stack.enter_context(closing(Store(record.state)))
        gate = Gate(store)
        service = Service(gate, record, mounted=True)
        folder = StateFolder(gate, record, held, service.warnings)
        stack.callback(_best_effort, folder.save)
        stack.callback(_best_effort, store.repeats.seal_all)
        stack.callback(_best_effort, store.settle)
        alerts = Alerts(gate, record)
        watcher = stack.enter_context(closing(Watcher(gate, folder, service.warnings)))
        watcher.watch()
        for _ in gate.inspector.sweep(deep=True):
            starter.working()
        listener = site.listen()
        operations = WardOperations(gate, service.porter.answer)
        strays = site.mount(operations)
        stack.callback(operations.release_all)
        told = mountpoint.told_of(strays) if strays else None
        if told:
            log.warning("%s", told)
            service.warnings.append(told)
        _best_effort(store.repeats.seal_all)
        _best_effort(lambda: store.ledger.append(Entry("mount", reason=told)))
        log.info("Mounted %r", str(record.directory))
        if cause := trio.run(
            _serve, record, service, operations, watcher, folder, alerts, listener, lookout
        ):
            _best_effort(lambda: store.ledger.append(Entry("unmount", reason=cause)))
        log.info("Stopping: %s", cause or "the owner asked")
    return not lookout.was_moved and cause != _UNSAFE


def _harden() -> None:
    os.chdir("/")
    os.umask(0)  # the kernel has applied the caller's already
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # Keeps the same user's processes out of our memory and of /proc/PID/fd.
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


async def _serve(
    record: Record,
    service: Service,
    operations: WardOperations,
    watcher: Watcher,
    folder: StateFolder,
    alerts: Alerts,
    listener: socket.socket,
    lookout: Lookout,
) -> str | None:
    """Returns why it ended, unless the principal asked."""
    cause = None
    announcer = Announcer(operations, record.directory)

    def stop(why: str | None = None) -> None:
        nonlocal cause
        cause = why
        nursery.cancel_scope.cancel()

    async def announce(landed: Landed) -> None:
        """The commit stands whatever comes of this."""
        calls = None
        try:
            calls = announcer.absorb(landed)
            if landed.new_policy:
                watcher.watch()
            await announcer.announce(calls)
        except Exception as error:
            tasks.report("announcing changes", error)
            if calls is None and landed.reclassified:
                stop(_UNSAFE)

    def answer(listener: socket.socket) -> None:
        tasks.start("answering commands", desk.run, listener)

    async def look_out() -> None:
        stop(await lookout.run())

    async def wait_for_signal() -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            tasks.start("watching the mount", look_out)
            stop(f"the daemon got {signal.Signals(await anext(signals)).name}")

    async with trio.open_nursery() as nursery:
        tasks = Tasks(nursery, service.warnings)
        desk = server.Control(service, operations.fs.callers, announce, stop)
        answer(listener)
        tasks.start("watching the store", folder.run, answer)
        tasks.start("watching the vault", watcher.run)
        tasks.start("sending alerts", alerts.run)
        tasks.start("ending compactions", service.porter.run)
        tasks.start("ending veto windows", veto_timer.run, service.gate, announce)
        tasks.start("syncing the vault", _settle, service.gate)
        tasks.start("landing open logs", operations.fs.pauses.run)
        nursery.start_soon(wait_for_signal)
        await pump.serve()
        stop(cause or UNMOUNTED)
    return cause


async def _settle(gate: Gate) -> None:
    """Sleeps until there is something to put on disk: an idle ward takes no CPU."""
    while True:
        if gate.store.is_settled:
            woken = trio.Event()
            gate.on_unsettled = woken.set
            await woken.wait()
        await trio.sleep(_SETTLE_AFTER)
        if not _best_effort(gate.store.settle) or gate.store.mirror.behind:
            await trio.sleep(10 * _SETTLE_AFTER)


def _best_effort(step: Callable[[], object]) -> bool:
    """With a full disk the ward still mounts, serves what is committed, and stops."""
    try:
        step()
    except (WardError, OSError) as error:
        log.error("%s", error)
        return False
    return True
