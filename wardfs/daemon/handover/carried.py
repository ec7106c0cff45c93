"""What the gate and the door keep only in memory, and how it gets to the next daemon.

What could loosen a verdict by being lost is in the journal before the call that changed it is
answered: leases, compactions, harnesses and their sessions. The rest follows within a second.
A part that the next release cannot read starts empty, as it does at a mount.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import Any

import trio

from wardfs import libc
from wardfs.daemon.alerts import Alerts
from wardfs.daemon.door.answers import Door
from wardfs.daemon.door.harness_processes import HarnessProcesses
from wardfs.fs import programs
from wardfs.fs.callers import Met, key_of
from wardfs.fs.filesystem import Filesystem
from wardfs.fs.handover.codec import Codec, StandIn
from wardfs.gate.change import SaveRef
from wardfs.gate.leases.drafts import Drafts
from wardfs.gate.leases.terms import Running
from wardfs.keeper.journal import Reading
from wardfs.store.events.allowance import Allowance
from wardfs.store.store import Store

log = logging.getLogger(__name__)

# Attributes that are carried as they are, by their paths from a `Carried`.
_AT_ONCE = ("gate.sessions._harnesses", "door.compactions._open")
_HIDDEN = "fs.hidden.paths"
_SOON = (
    *("gate.notices._recent", "gate.notices.untold", "gate.notices._capped", "door._news._warned"),
    *("gate.holds._shown", "gate.holds._bursts._open", "gate.standing._doomed"),
    *("gate.recent._archives", "gate.writers._outsider", "gate.leases.ended", "gate.leases.untold"),
    # The limits on a flood, which a familiar could otherwise renew by letting the ward sleep.
    *("gate.holds._bytes", "gate.holds._changes", "gate._refused_texts._kept"),
    *("gate._refused_texts._count", "gate._refused_texts._bytes"),
    *("store.repeats._in_full", "store.repeats._by_surface"),
)
_OF_A_TOPIC = ("_pause", "_quiet_until", "_recent")
_LAG = 1  # second


class Carried:
    def __init__(self, store: Store, door: Door, fs: Filesystem, alerts: Alerts) -> None:
        self.store, self.door, self.fs, self.gate = store, door, fs, fs.gate
        self._topics = alerts._topics
        self._journal = fs.changes.journal
        self._parts = self._journal.table("carried")
        self._drafts: set[int] = set()  # the leases whose drafts have a table
        self._is_behind = trio.Event()
        self._refs: dict[str, SaveRef] = {}
        self.codec = Codec()
        self.codec.stand_ins = {
            Met: StandIn("process", key_of, fs.callers.known_as),
            Drafts: StandIn("drafts", lambda _: None, lambda _: Drafts()),
            HarnessProcesses: StandIn("harnesses", lambda _: None, lambda _: door.harnesses),
            Allowance: StandIn("allowance", attrgetter("_used", "_then"), self._allowance),
            SaveRef: StandIn("save", lambda ref: ref.name, self.save_ref),
        }
        self.gate.recent._born = self._journal.table("born")

    def begin(self) -> None:
        """Note all as it stands, and each change from now on."""
        self.door.on_answer = self._after_the_door
        self.gate.leases.on_change = self._after_a_lease
        self.fs.hidden.on_change = lambda: self._note(_HIDDEN)
        self.store.ledger.listeners.append(lambda _: self._is_behind.set())
        self.note_all()

    async def run(self) -> None:
        while True:
            await self._is_behind.wait()
            await trio.sleep(_LAG)
            self._is_behind = trio.Event()
            self.note_all()

    def note_all(self) -> None:
        self._note(_HIDDEN, *_SOON)
        self._note_what_tightens()
        pauses = {
            name: {each: getattr(topic, each) for each in _OF_A_TOPIC}
            for name, topic in self._topics.items()
        }
        self._put("topics", pauses)

    def _inherit_leases(self, journal: Reading) -> None:
        with self._part(journal, "leases") as found:
            moment, sandboxes, leases = found()
            for first, lease in list(sandboxes.items()):
                with suppress(OSError):
                    if programs.ran_at(first, moment):
                        self.gate.writers.enrol(lease, first)
                        continue
                del sandboxes[first]
            for lease in leases:
                if isinstance(lease, Running):
                    if lease.pid not in sandboxes:
                        continue
                    lease.pidfd = libc.pidfd_open(lease.pid)
                    self._journal.table(("drafts", lease.id)).update(journal["drafts", lease.id])
                self.gate.leases.inherit(lease)

    def inherit(self, journal: Reading) -> None:
        self._inherit_leases(journal)
        self.gate.recent._born.update(journal["born"])
        with self._part(journal, "harnesses") as found:
            self.door.harnesses.inherit(*found())
        for path in (*_AT_ONCE, _HIDDEN, *_SOON):
            with self._part(journal, path) as found:
                owner, _, name = path.rpartition(".")
                setattr(attrgetter(owner)(self), name, found())
        with self._part(journal, "topics") as found:
            for name, pauses in found().items():
                for each in pauses.keys() & _OF_A_TOPIC if name in self._topics else ():
                    setattr(self._topics[name], each, pauses[each])
        self.gate.note_compactions(any_open=bool(self.door.compactions))

    def save_ref(self, name: str) -> SaveRef:
        """The one object for an open file of the last daemon, which a burst may refer to too."""
        return self._refs.setdefault(name, SaveRef(name))

    def _allowance(self, state: tuple[float, int]) -> Allowance:
        made = Allowance(self.store.clock)
        made._used, made._then = state
        return made

    @contextmanager
    def _part(self, journal: Reading, name: str) -> Iterator[Callable[[], Any]]:
        try:
            yield lambda: self.codec.loads(journal["carried"][name])
        except Exception as error:
            log.warning("Part of what the last daemon knew is lost, %s: %r", name, error)

    def _after_the_door(self) -> None:
        self._note_what_tightens()
        self._is_behind.set()

    def _after_a_lease(self) -> None:
        self._note_leases()
        if not self.fs.changes.call:
            self._journal.flush()

    def _note_what_tightens(self) -> None:
        self._note(*_AT_ONCE)
        self._note_leases()
        running = self.door.harnesses.running()
        self._put("harnesses", (running, programs.uptime() if running else 0))

    def _note_leases(self) -> None:
        leases, writers = self.gate.leases.live(), self.gate.writers
        running = {lease.id: lease for lease in leases if isinstance(lease, Running)}
        for number in self._drafts - running.keys():
            self._journal.table(("drafts", number)).close()
        for number in running.keys() - self._drafts:
            running[number].drafts.keep_in(self._journal.table(("drafts", number)))
        self._drafts = set(running)
        moment = programs.uptime() if writers._leased else 0
        writers.forget_ended()
        sandboxes = {first: lease for first, (lease, _) in writers._leased.items()}
        self._put("leases", (moment, sandboxes, leases))

    def _note(self, *paths: str) -> None:
        for path in paths:
            self._put(path, attrgetter(path)(self))

    def _put(self, name: str, value: object) -> None:
        self._parts[name] = self.codec.dumps(value)
