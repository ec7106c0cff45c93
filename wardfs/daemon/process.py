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
from wardfs.daemon import control, sites, timekeeper
from wardfs.daemon.alerts import Alerts
from wardfs.daemon.announcer import Announcer
from wardfs.daemon.lookout import UNMOUNTED, Lookout
from wardfs.daemon.service import Service
from wardfs.daemon.starter import Starter
from wardfs.daemon.watcher import Watcher
from wardfs.errors import WardError
from wardfs.fs import pump
from wardfs.fs.operations import WardOperations
from wardfs.gate.gate import Gate
from wardfs.gate.principal import Landed
from wardfs.home import Record
from wardfs.store.ledger import Entry
from wardfs.store.store import Store

log = logging.getLogger(__name__)

_SETTLE_AFTER = 0.5  # seconds
_PR_SET_DUMPABLE = 4


def run(record: Record, starter: Starter) -> bool:
    """False if it stopped because its mount was moved, and should be started again."""
    _harden()
    with ExitStack() as stack:
        lookout = stack.enter_context(closing(Lookout(record, starter)))
        site = (sites.System if record.is_system else sites.Plain)(record, stack)
        store = stack.enter_context(closing(Store(record.state)))
        gate = Gate(store)
        stack.callback(_best_effort, store.repeats.seal_all)
        stack.callback(_best_effort, store.settle)
        alerts = Alerts(gate, record)
        service = Service(gate, record, mounted=True)
        watcher = stack.enter_context(closing(Watcher(gate, service.warnings)))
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
            _serve, record, service, operations, watcher, alerts, listener, lookout
        ):
            _best_effort(lambda: store.ledger.append(Entry("unmount", reason=cause)))
        log.info("Stopping: %s", cause or "the owner asked")
    return not lookout.was_moved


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
    alerts: Alerts,
    listener: socket.socket,
    lookout: Lookout,
) -> str | None:
    """Returns why it ended, unless the principal asked."""
    cause = None
    announcer = Announcer(operations, record.directory)

    async def announce(landed: Landed) -> None:
        if landed.new_policy:
            watcher.watch()
        await announcer.announce(landed)

    async def look_out() -> None:
        nonlocal cause
        cause = await lookout.run()
        tasks.cancel_scope.cancel()

    async def wait_for_signal() -> None:
        nonlocal cause
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            tasks.start_soon(look_out)
            cause = f"the daemon got {signal.Signals(await anext(signals)).name}"
        tasks.cancel_scope.cancel()

    async with trio.open_nursery() as tasks:
        desk = control.Control(
            service, operations.view.callers, announce, tasks.cancel_scope.cancel
        )
        tasks.start_soon(desk.run, listener)
        tasks.start_soon(watcher.run)
        tasks.start_soon(alerts.run)
        tasks.start_soon(service.porter.run)
        tasks.start_soon(timekeeper.run, service.gate, announce)
        tasks.start_soon(_settle, service.gate)
        tasks.start_soon(operations.view.pauses.run)
        tasks.start_soon(wait_for_signal)
        await pump.serve()
        cause = cause or UNMOUNTED
        tasks.cancel_scope.cancel()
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
