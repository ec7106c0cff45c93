"""A daemon's part in a change of daemons: taking the mount over, and leaving it to the next."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack
from math import inf

import trio

from wardfs import disk
from wardfs.daemon import mounting
from wardfs.daemon.handover import held_store, sleeping
from wardfs.daemon.handover.carried import Carried
from wardfs.daemon.keeper_link import NoKeeper
from wardfs.daemon.mount_watcher import MountWatcher
from wardfs.daemon.socket.server import Server
from wardfs.errors import WardError
from wardfs.fs import programs
from wardfs.fs.adapter import WardOperations
from wardfs.fs.door import DoorHandle
from wardfs.fs.handover import calls
from wardfs.fs.handover.resuming import Resumption
from wardfs.home import Record
from wardfs.keeper import device, journal
from wardfs.keeper.link import DEVICE, LISTENER, WATCH
from wardfs.messages.replies import NOT_RESTARTED
from wardfs.store.events.ledger import Entry
from wardfs.store.failures import WAY_BACK, logged
from wardfs.store.store import Store

log = logging.getLogger(__name__)

KEEPER_KILLED = "the ward's keeper was killed"

_FOR_OLD_COMMANDS, _FOR_NEW_COMMANDS = 30, 5  # seconds that a restart waits for them to end


class CannotResume(WardError):
    """No daemon could take this mount over."""


class Handover:
    def __init__(self, record: Record, keeper: NoKeeper, mount: MountWatcher) -> None:
        """Read the last daemon's journal. A system ward's daemon must have given up root."""
        self._record, self._keeper, self._mount = record, keeper, mount
        self._last = journal.Reading(keeper.kept[journal.NAME]) if keeper.is_successor else None
        self.has_died = self._last is not None and not self._last["left"]  # the last daemon
        self.warnings: list[str] = []  # those of `status`
        self.is_sleepy = False  # it leaves with no other daemon waiting
        self._due = 0.0  # the seconds after which one is needed, then
        self._holding: held_store.Holding | None = None
        self._watch: int | None = None
        self._facts = dict(self._last["mount"]) if self._last else {}
        if not self._last:
            return
        if self._last.format != journal.FORMAT:
            raise CannotResume("The mount was last served by a wardfs that this one cannot follow.")
        if self.has_died and not device.can_resend(self._facts["greeting"]):
            raise CannotResume(
                f"Its daemon died ({keeper.death}), and a kernel before Linux 6.9 cannot send the "
                "calls that were under way to another."
            )

    def take(
        self,
        operations: WardOperations,
        carried: Carried,
        handed: tuple[int, socket.socket, int],
        stack: ExitStack,
    ) -> None:
        """Make ready to serve the mount. `handed` has the lock, the socket and the device."""
        self._operations, self._carried = operations, carried
        keeper, facts, (lock, listener, fuse) = self._keeper, self._facts, handed
        noted = operations.fs.changes.journal
        operations.recorder.keep, operations.recorder.drop = keeper.keep, keeper.drop
        with disk.closed_after(fuse):
            if last := self._last:
                self._must_be_the_same_store(carried.store)
                mounting.attach(operations, fuse, facts["greeting"], stack)
                self._mount.number = facts["number"]
                self._resume(last, fuse)
            else:
                facts["greeting"] = device.read(fuse)
                answer = mounting.attach(operations, fuse, facts["greeting"], stack)
                device.answer_greeting(fuse, answer)
                self._mount.find()
                for name, each in ((mounting.LOCK, lock), (LISTENER, listener.fileno())):
                    keeper.keep(name, each)
                keeper.keep(DEVICE, fuse)
        slept = programs.uptime() - facts["asleep"] if "asleep" in facts else None
        self._patience = sleeping.patience(facts.get("patience"), slept)
        self._noted = noted.table("mount")
        self._noted.update(greeting=facts["greeting"], number=self._mount.number)
        self._noted.update(generation=facts.get("generation", 0) + 1)
        if keeper.is_there:
            carried.begin()
            operations.recorder.flush()
            noted.begin(keeper.keep)
        if not self._last:
            keeper.ask("taking", "taken")
        keeper.drop(WATCH)
        keeper.close_the_rest()
        self._last = None

    def note_for_ever(self, warning: str) -> None:
        """Add a warning that lasts as long as the mount."""
        self.warnings.append(warning)
        self._noted["warnings"] = [*self._noted.get("warnings", []), warning]

    def _must_be_the_same_store(self, store: Store) -> None:
        head, digest = self._facts.get("head", (0, None))
        if head and store.ledger.hash_of(head) != digest:
            raise CannotResume(
                f"{store.db.file} was overwritten while the ward was mounted, and lacks its newest "
                f"events. {WAY_BACK}"
            )

    def _resume(self, last: journal.Reading, fuse: int) -> None:
        operations, carried, keeper = self._operations, self._carried, self._keeper
        has_refused = keeper.ask("taking", "taken") == "refused"
        os.set_blocking(fuse, True)
        device.resend(fuse)
        resent = calls.of_requests(device.unanswered(fuse) if self.has_died else ())
        last.settle(resent)
        operations.fs.callers.inherit(last)
        carried.inherit(last)
        earlier = last, carried.codec, carried.save_ref, carried.store.history.text
        resumption = Resumption(operations.fs, operations.recorder, *earlier)
        resumption.run(self._facts["generation"], keeper.kept, resent, is_whole=not has_refused)
        operations.helper_calls.inherit(last)
        self._noted = operations.fs.changes.journal.table("mount")
        for warning in self._facts.get("warnings", ()):
            self.note_for_ever(warning)

    async def run(
        self,
        server: Server,
        until_due: Callable[[], float],
        stop: Callable[[str], None],
        leave: Callable[[], None],
    ) -> None:
        """Do as the keeper says, or sleep. `stop` ends the mount, and `leave` only our tasks."""
        self._server, self._until_due, self._end_tasks = server, until_due, leave
        await trio.sleep(0.02)  # the calls that were waiting come first, in case one is fatal
        self._keeper.say("serving")
        async with trio.open_nursery() as nursery:
            if self._keeper.is_there and self._patience < inf:
                nursery.start_soon(self._sleep)
            while order := await self._keeper.next_order():
                if order.word == "stop":
                    stop(order.text)
                elif order.word == "stay":
                    self._not_restarted(order.text)
                elif order.word == "leave" and str(journal.FORMAT) in order.text.split():
                    nursery.start_soon(self._leave)
                elif order.word == "leave":
                    self._keeper.say("stay")
                    self._not_restarted("the wardfs that is installed cannot follow this one")
            stop(KEEPER_KILLED)

    def hear(self, entry: Entry) -> None:
        """Listen to the ledger for the principal's order to restart."""
        if (entry.event, entry.decision) == ("restart", "permitted"):
            self.warnings[:] = [w for w in self.warnings if not w.startswith(NOT_RESTARTED)]
            if self._keeper.is_there:
                self._keeper.say("restart")
            else:
                self._not_restarted("it has no keeper")

    def _not_restarted(self, why: str) -> None:
        warning = f"{NOT_RESTARTED}, and the old one goes on: {why.rstrip('.')}."
        log.warning("%s", warning)
        self.warnings.append(f"{warning} {self._record.log} may have more.")

    async def _sleep(self) -> None:
        recorder, ledger = self._operations.recorder, self._carried.store.ledger

        def until_due() -> float:
            return 0 if self._at_work() else self._until_due()

        await sleeping.wait_until_idle(
            self._patience, lambda: (recorder.calls, ledger.head()), until_due
        )
        self.is_sleepy = True
        await self._leave()

    def _at_work(self) -> set[object]:
        handles = self._operations.fs.handles.values()
        doors = (each for each in handles if isinstance(each, DoorHandle) and each.is_at_work)
        return {*self._server.conversations(), *doors}

    async def _leave(self) -> None:
        """Let the commands that are under way end. The mount is served until they have."""
        old = self._at_work()
        with trio.move_on_after(_FOR_OLD_COMMANDS):
            while old & self._at_work():
                await trio.sleep(0.005)
        self._server.stop_accepting()
        with trio.move_on_after(_FOR_NEW_COMMANDS):
            await trio.sleep(0.001)  # for one that has just been accepted
            while self._at_work():
                await trio.sleep(0.005)
        with logged("The ward could not tell when it is next needed"):
            self._due = self._until_due() if self.is_sleepy else 0
        self._end_tasks()

    def pack(self, watch: int | None) -> None:
        """Write the rest of the journal, as the last thing before the store is closed."""
        ledger = self._carried.store.ledger
        holding = held_store.Holding(self._record.state, self._keeper)
        self._watch = watch
        self._head = ledger.head()
        self._noted["head"] = self._head, ledger.hash_of(self._head)
        if self.is_sleepy:
            self._noted.update(asleep=programs.uptime(), patience=self._patience)
        self._carried.note_all()
        self._operations.recorder.leave(self._carried.codec)
        self._holding = holding

    def finish(self) -> None:
        """Tell the keeper that the store is closed, if this daemon is leaving it to another."""
        if not self._holding:
            return
        if self.is_sleepy and self._watch and self._holding.watch(self._watch):
            self._keeper.keep(WATCH, self._watch)
            self._keeper.say("asleep", f"{self._head} {self._due} {self._mount.for_the_keeper()}")
        else:
            self._keeper.say("left")
