"""Tells the principal what they must not miss: in the log, and through any receivers.

The ledger's listener runs inside a write, so it only takes a note. All else happens in `run`,
which sleeps until something is due.
"""

import logging
from datetime import datetime
from math import inf

import trio

from wardfs.daemon.alerts import links, wording
from wardfs.daemon.alerts.daily import Daily
from wardfs.daemon.alerts.delivery import Deliveries
from wardfs.daemon.alerts.grouping import LULL, Group, Topic
from wardfs.daemon.alerts.reminders import Reminders
from wardfs.gate.change import PRINCIPAL
from wardfs.gate.gate import Gate
from wardfs.gate.proposals import veto_windows
from wardfs.home import Record
from wardfs.store import rescue
from wardfs.store.events.ledger import Entry
from wardfs.store.failures import logged
from wardfs.store.files import alert_files
from wardfs.store.store import Store
from wardfs.store.windows import JOURNAL

log = logging.getLogger(__name__)

_MINUTE = 60
_DAY = 24 * 3600
_BURST = 5
_LONGEST_SLEEP = 3600  # trio's clock stops while the machine sleeps

DAMAGE, STORE, KEYS, WINDOWS = "damage", "store taken away", "keys changed", "veto window"
REFUSALS = "refusals"
UPKEEP = "upkeep failed"


class Alerts:
    def __init__(self, store: Store, gate: Gate, record: Record) -> None:
        self._store = store
        self._state = record.state
        self._memory = alert_files.memory(record.state)
        self._deliveries = Deliveries(record, self._memory, store.clock)
        self._reminders = Reminders(store, self._memory)
        self.daily = Daily(store, gate, record, self._memory, self._deliveries)
        self._topics = {
            DAMAGE: Topic(_MINUTE, 15 * _MINUTE),
            STORE: Topic(_MINUTE, 15 * _MINUTE),
            KEYS: Topic(_MINUTE, 15 * _MINUTE),
            WINDOWS: Topic(_MINUTE, 60 * _MINUTE),
            UPKEEP: Topic(_MINUTE, _DAY),
            REFUSALS: Topic(15 * _MINUTE, _DAY, _BURST),
        }
        self._orders: list[tuple[int, Entry]] = []
        self._wakes_at = -inf
        self._woken = trio.Event()
        self._deliveries.reload()
        with logged("The ledger could not be searched for alerts"):
            self._catch_up()
        store.ledger.listeners.append(self._hear)

    async def run(self) -> None:
        try:
            async with trio.open_nursery() as tasks:
                tasks.start_soon(self.daily.run, lambda: self._deliveries.dispatch(tasks))
                while True:
                    self._woken = trio.Event()
                    self._obey(tasks)
                    self.tell()
                    self._deliveries.dispatch(tasks)
                    pause = self.pause()
                    self._wakes_at = self._now() + pause
                    with trio.move_on_after(pause):
                        await self._woken.wait()
        finally:
            self._deliveries.forget_deliveries()
            self.tell(everything=True)  # into the log, and the queues for the next mount

    def pause(self) -> float:
        """Seconds until something may be due."""
        soonest = min(
            min(topic.due() for topic in self._topics.values()) - self._now(),
            (self._reminders.next_look - self._store.clock()) / 1e9,
        )
        return inf if soonest == inf else min(max(0, soonest), _LONGEST_SLEEP)

    def seconds_until_due(self) -> float:
        """For how long no daemon is needed. A group that is gathering lives only in this one."""
        is_gathering = any(topic.due() < inf for topic in self._topics.values())
        if is_gathering or self._orders or self._deliveries.is_busy:
            return 0
        return (min(self._reminders.next_look, self.daily.next_due()) - self._store.clock()) / 1e9

    def tell(self, *, everything: bool = False) -> None:
        now, store = self._now(), self._store
        due = {
            name: topic.take(now)
            for name, topic in self._topics.items()
            if topic.due() <= now or (everything and topic.due() < inf)
        }
        looks = self._reminders.next_look <= store.clock()
        if not (due or looks or everything):
            return
        with logged("The store could not be read for an alert"):
            for name in sorted(due, key=WINDOWS.__eq__):  # last, as it alone needs the store
                self._raise(name, self._text(name, due[name]))
            if (looks or everything) and (alert := self._reminders.look(store.clock())):
                self._raise(*alert)
            if all(self._topics[name].due() == inf for name in self._topics.keys() - {REFUSALS}):
                self._memory.told_through = store.ledger.head()
        alert_files.save_memory(self._state, self._memory)

    def _now(self) -> float:
        return self._store.windows.uptime()[1]

    def _catch_up(self) -> None:
        """Hear what happened with no daemon, or was not yet told when the last one was killed."""
        ledger, memory = self._store.ledger, self._memory
        if memory.told_through is None or memory.told_through > ledger.head():
            memory.told_through = ledger.last("mount")
        urgent = ("fray", "snap", rescue.EVENT, "key", "window", "upkeep")
        for entry in ledger.entries(urgent, memory.told_through):
            is_mended = entry.event in ("fray", "snap") and not self._store.tensions.get(
                entry.path or ""
            )
            if entry.decision != "refused" and not is_mended:
                self._hear(entry)

    def _hear(self, entry: Entry) -> None:
        now, topics = self._now(), self._topics
        match entry.event, entry.decision:
            case _, "refused" if entry.writer != PRINCIPAL:
                topics[REFUSALS].hear((entry.path, entry.path or entry.event), entry, now)
            case _, "refused":
                return
            case (_, "held") | ("proposal", _) | ("window", "closed"):
                self._reminders.hear(entry)
            case "fray" | "snap", _:
                topics[DAMAGE].hear(entry.path, entry, now)
            case rescue.EVENT, _:
                within = LULL if entry.decision == "failed" else inf
                topics[STORE].hear(rescue.EVENT, entry, now, within)
            case "key", _ if "authorization" in entry.detail or entry.decision == "recovered":
                topics[KEYS].hear((entry.reason, entry.decision), entry, now)
            case "window", "opened" if "evidence" in entry.detail:  # a journal's needs nobody
                left = datetime.fromisoformat(str(entry.detail["deadline"])).timestamp()
                left -= self._store.clock() / 1e9
                topics[WINDOWS].hear(entry.path, entry, now, within=max(LULL, left / 10))
            case "upkeep", "failed":
                topics[UPKEEP].hear(entry.reason, entry, now)
            case "alerts", _:
                self._orders.append((self._store.ledger.head(), entry))
            case _:
                return
        if self._orders or now + self.pause() < self._wakes_at - 1:
            self._woken.set()

    def _obey(self, tasks: trio.Nursery) -> None:
        orders, self._orders = self._orders, []
        if orders:
            self._deliveries.reload()
            self.daily.wake()
            alert_files.save_memory(self._state, self._memory)
        for number, entry in orders:
            for name in str(entry.reason).split(", ") if entry.decision == "tested" else ():
                tasks.start_soon(self._deliveries.test, tasks, name, number)

    def _text(self, topic: str, group: Group) -> str | None:
        entries, total = list(group.entries.values()), len(group.subjects)
        if topic == REFUSALS:
            text = wording.refusals(entries, total, group.times)
            return links.with_link(self._store, text, "ledger")
        if topic == STORE:
            return wording.store(entries)
        if topic == UPKEEP:
            return f"Upkeep: {wording.store(entries)}"
        if topic == DAMAGE:
            return links.with_link(self._store, wording.damage(entries, total))
        if topic == KEYS:  # with no link: its address would come from the very key that is in doubt
            return wording.keys(entries, total)
        # One that has closed since, or was rolled back, is no news.
        store = self._store
        closing = [
            (proposal, veto_windows.ends_at(store, window))
            for window in self._store.windows.all()
            if window.label != JOURNAL and (proposal := store.proposals.get(window.proposal))
        ]
        news = [each for each in closing if hash(each[0].path) in group.subjects]
        if not news:
            return None
        page = links.page_of([proposal.id for proposal, _ in news])
        return links.with_link(store, wording.windows(news, len(news)), page)

    def _raise(self, topic: str, text: str | None) -> None:
        if text:
            log.warning("ALERT %s", text.replace("\n", " "))
            self._deliveries.post(
                alert_files.Notice(time=self._store.clock(), topic=topic, text=text)
            )
