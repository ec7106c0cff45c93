"""A daemon's life: take the lock, check every strand, mount, serve, and leave all on disk."""

import ctypes
import logging
import os
import resource
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

import pyfuse3
import trio

from wardfs import mountpoint
from wardfs.daemon import control, timekeeper
from wardfs.daemon.alerts import Alerts
from wardfs.daemon.announcer import Announcer
from wardfs.daemon.service import Service
from wardfs.daemon.watcher import Watcher
from wardfs.errors import WardError
from wardfs.fs.operations import WardOperations
from wardfs.gate.gate import Gate
from wardfs.gate.principal import Landed
from wardfs.home import Record, opened_folder
from wardfs.store.ledger import Entry
from wardfs.store.store import Store
from wardfs.text import counted, some, visible

log = logging.getLogger(__name__)

_SETTLE_AFTER = 0.5  # seconds
_PR_SET_DUMPABLE = 4


def run(record: Record, on_ready: Callable[[], None]) -> None:
    _harden()
    with ExitStack() as stack:
        stack.enter_context(record.locked())
        Record.read(record.state).must_be_whole()
        store = stack.enter_context(closing(Store(record.state)))
        gate = Gate(store)
        stack.callback(_best_effort, store.repeats.seal_all)
        stack.callback(_best_effort, store.settle)
        alerts = Alerts(gate, record)
        service = Service(gate, record, mounted=True)
        watcher = stack.enter_context(closing(Watcher(gate, service.warnings)))
        watcher.watch()
        for _ in gate.inspector.sweep(deep=True):
            pass
        listener = stack.enter_context(control.listen(record))
        operations = WardOperations(gate, service.porter.answer)
        strays = stack.enter_context(_mounted(record, operations))
        stack.callback(operations.release_all)
        told = _told_of(strays) if strays else None
        if told:
            log.warning("%s", told)
            service.warnings.append(told)
        _best_effort(store.repeats.seal_all)
        _best_effort(lambda: store.ledger.append(Entry("mount", reason=told)))
        log.info("Mounted %r", str(record.directory))
        if cause := trio.run(
            _serve, record, service, operations, watcher, alerts, listener, on_ready
        ):
            _best_effort(lambda: store.ledger.append(Entry("unmount", reason=cause)))
        log.info("Stopping: %s", cause or "the owner asked")


def _harden() -> None:
    os.chdir("/")
    os.umask(0)  # the kernel has applied the caller's already
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # Keeps the same user's processes out of our memory and of /proc/PID/fd.
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


@contextmanager
def _mounted(record: Record, operations: WardOperations) -> Iterator[list[str]]:
    mountpoint.detach_dead(record.directory)
    mountpoint.close_up(record)
    strays = mountpoint.strays(record.directory)
    options = {"nosuid", "nodev", "default_permissions", "subtype=wardfs", f"fsname={record.id}"}
    with opened_folder(record.directory) as below:
        if os.geteuid() == 0:
            options.add("allow_other")
        else:
            mountpoint.unseal(below)  # fusermount3 takes only a folder that its user may write
        try:
            pyfuse3.init(operations, str(record.directory), options)
        except RuntimeError as error:
            raise WardError(
                f"FUSE would not mount {visible(str(record.directory))}. In a container, it needs "
                "`--device /dev/fuse --cap-add SYS_ADMIN --security-opt apparmor=unconfined`."
            ) from error
        finally:
            mountpoint.seal(below)
    try:
        yield strays
    finally:
        pyfuse3.close(unmount=True)


def _told_of(strays: list[str]) -> str:
    return (
        f"{counted(len(strays), 'stray file')} appeared in the folder while it was not mounted: "
        f"{some(strays)}. The mount hides them, and they are not adopted. Unmount to see them."
    )


async def _serve(
    record: Record,
    service: Service,
    operations: WardOperations,
    watcher: Watcher,
    alerts: Alerts,
    listener: socket.socket,
    on_ready: Callable[[], None],
) -> str | None:
    """Returns why it ended, unless the principal asked."""
    cause = None
    announcer = Announcer(operations, record.directory)

    async def announce(landed: Landed) -> None:
        if landed.new_policy:
            watcher.watch()
        await announcer.announce(landed)

    async def wait_for_signal() -> None:
        nonlocal cause
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            on_ready()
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
        tasks.start_soon(wait_for_signal)
        await pyfuse3.main(max_tasks=1)
        cause = cause or "something other than wardfs unmounted the folder"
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
