"""A daemon's life: take the lock, check every strand, mount or take over, serve, and leave."""

import logging
import os
import resource
import time
from contextlib import ExitStack, closing

from wardfs import libc, mountpoint
from wardfs.daemon import mounting
from wardfs.daemon.alerts import Alerts
from wardfs.daemon.handover import KEEPER_KILLED, Handover, held_store
from wardfs.daemon.handover.carried import Carried
from wardfs.daemon.keeper_link import NoKeeper
from wardfs.daemon.mount_watcher import MountWatcher
from wardfs.daemon.serving import UNSAFE, Serving
from wardfs.daemon.socket.dispatch import Dispatcher
from wardfs.daemon.state_folder import StateFolder
from wardfs.daemon.vault_watcher import VaultWatcher
from wardfs.fs.adapter import WardOperations
from wardfs.gate.file_calls import FileCalls
from wardfs.gate.gate import Gate
from wardfs.home import Record
from wardfs.operations import last_reading
from wardfs.store.events.ledger import Entry
from wardfs.store.failures import logged
from wardfs.store.store import Store

log = logging.getLogger(__name__)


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
        handover.warnings = dispatcher.warnings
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
        check_time = _check_strands(gate, keeper)
        listener = site.listen()
        operations = WardOperations(gate, FileCalls(store, gate), dispatcher.door.answer)
        operations.fs.is_checked = not keeper.is_successor
        carried = Carried(store, dispatcher.door, operations.fs, alerts)
        device, strays = site.mount()
        unmounting = stack.enter_context(ExitStack())
        if not (keeper.is_successor or record.is_system):
            unmounting.callback(mountpoint.clear, record)
        handover.take(operations, carried, (site.lock, listener, device), stack)
        unmounting.pop_all()
        _record_start(record, store, handover, keeper, strays)
        parts = dispatcher, operations, watcher, folder, alerts, mount, handover, carried
        (serving := Serving(record, *parts, listener, check_time)).run()
        if not serving.is_ending:
            last_steps.close()
            handover.pack(watcher.descriptor())
            log.info("Going to sleep" if handover.is_sleepy else "Leaving it to the next daemon")
            return True
        cause = serving.cause
        keeper.ask("end", "ended")
        if not record.is_system and cause != KEEPER_KILLED:
            unmounting.callback(mountpoint.clear, record)
        stack.callback(operations.release_all)
        if cause:
            with logged("The unmount could not be recorded"):
                store.ledger.append(Entry("unmount", reason=cause))
        log.info("Stopping: %s", cause or "the owner asked")
    return not mount.was_moved and cause != UNSAFE


def _check_strands(gate: Gate, keeper: NoKeeper) -> float:
    """Check every surface before the first mount, and return the processor time that it took."""
    began = time.thread_time()
    for _ in () if keeper.is_successor else gate.inspector.sweep(deep=True):
        keeper.working()
    return time.thread_time() - began


def _record_start(
    record: Record, store: Store, handover: Handover, keeper: NoKeeper, strays: list[str]
) -> None:
    """A daemon that takes over from one that left in order adds no event."""
    told = mountpoint.told_of(strays) if strays else None
    if told:
        log.warning("%s", told)
        handover.note_for_ever(told)
    with logged("The mount could not be recorded"):
        store.repeats.seal_all()
        if handover.has_died:
            reason = f"the last daemon died: {keeper.death}"
            log.info("Going on, though %s", reason)
            store.ledger.append(Entry("restart", reason=reason))
        elif not keeper.is_successor:
            store.ledger.append(Entry("mount", reason=told))
    log.info("Took over %r" if keeper.is_successor else "Mounted %r", str(record.directory))


def _harden() -> None:
    os.chdir("/")
    os.umask(0)  # the kernel has applied the caller's already
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    libc.hide_memory()
