"""Tells the principal of each proposal that needs them: once within a minute, and then daily.

Events only set the time of the next look. What is told is read from the store then, so nothing is
told of a proposal that has settled itself meanwhile, and a restart loses nothing.
"""

import re
from math import inf

from wardfs.daemon.alerts import links, wording
from wardfs.store.events.ledger import Entry
from wardfs.store.files.alert_files import Memory
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store

HOLDS, WAITING = "held changes", "proposals waiting"

_SECOND = 10**9
_LULL = 10 * _SECOND  # with no further hold, which ends a group
_LONGEST_GATHERING = 30 * _SECOND
_PAUSE = 45 * _SECOND  # between two alerts, which leaves time to send one within the minute
_AGAIN = 24 * 3600 * _SECOND


class Reminders:
    def __init__(self, store: Store, memory: Memory) -> None:
        self._store = store
        self._memory = memory
        self._gathering: tuple[int, int] | None = None  # when its first and its last event came
        self._quiet_until = 0
        self._next_reminder: float = 0

    @property
    def next_look(self) -> float:
        if self._gathering is None:
            return self._next_reminder
        first, last = self._gathering
        if self._store.clock() < last:  # the clock was set back
            return 0
        gathered = min(last + _LULL, first + _LONGEST_GATHERING)
        return min(max(gathered, self._quiet_until), first + _PAUSE)

    def hear(self, entry: Entry) -> None:
        """Take note of a hold, or of the end of a proposal or of its window."""
        told = self._memory.told_of
        if entry.decision == "superseded":
            # A text that keeps growing is one matter, though it is one proposal after another.
            heir = re.match(r"proposal (\d+) has all", entry.reason or "")
            if heir and entry.proposal in told:
                told.setdefault(int(heir[1]), told[entry.proposal])
        elif entry.event != "proposal":
            now = self._store.clock()
            self._gathering = self._gathering[0] if self._gathering else now, now

    def look(self, now: int) -> tuple[str, str] | None:
        """The topic and the text of the alert that is due, if one is."""
        self._gathering = None
        self._next_reminder = now + _PAUSE  # should the store fail
        store, memory = self._store, self._memory
        timed = {window.proposal for window in store.windows.all()}
        pending = [each for each in store.proposals.pending() if each.id not in timed]
        news = [each for each in pending if each.id not in memory.told_of]
        told_of = {each.id: memory.told_of.get(each.id, each.created) for each in pending}
        alert = None
        if news:
            alert, self._quiet_until = (HOLDS, self._of_news(news, len(pending))), now + _PAUSE
        elif pending and now >= memory.reminded + _AGAIN:
            paths = [each.path for each in sorted(pending, key=lambda each: told_of[each.id])]
            since = min(told_of.values())
            text = wording.waiting(list(dict.fromkeys(paths)), len(pending), since)
            alert = WAITING, self._linked(text, pending)
        memory.told_of, memory.reminded = told_of, now if alert else min(now, memory.reminded)
        self._next_reminder = memory.reminded + _AGAIN if pending else inf
        return alert

    def _of_news(self, news: list[Proposal], waiting: int) -> str:
        edits = [edit for each in news for edit in self._store.proposals.edits(each.id)]
        text = wording.holds(
            list(dict.fromkeys(edit.path for edit in edits)),
            [each.origin.chain for each in news],
            waiting,
            are_deletions=all(edit.hash is None for edit in edits),
        )
        return self._linked(text, news)

    def _linked(self, text: str, about: list[Proposal]) -> str:
        return links.with_link(self._store, text, links.page_of([each.id for each in about]))
