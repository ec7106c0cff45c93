"""When events become an alert. No I/O and no clock, and a constant cost for each event."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from math import inf

from wardfs.store.events.ledger import Entry

LULL = 2  # seconds with no event that end a group
LONGEST_GATHERING = 15
BURST_WITHIN = 15 * 60
_KEPT = 50  # entries of a group
_COUNTED = 100_000  # different subjects


@dataclass(slots=True)
class Group:
    began: float
    last: float
    latest: float = inf  # it is told by then, whatever the pause
    times: int = 0
    entries: dict[Hashable, Entry] = field(default_factory=dict)
    subjects: set[int] = field(default_factory=set)

    def add(self, subject: Hashable, entry: Entry) -> None:
        self.times += 1
        if len(self.subjects) < _COUNTED:
            self.subjects.add(hash(subject))
        if subject in self.entries or len(self.entries) < _KEPT:
            self.entries[subject] = entry


class Topic:
    """One kind of news. While it goes on, each pause between alerts is four times the last."""

    def __init__(self, first_pause: float, longest_pause: float, burst: int = 1) -> None:
        """Begin a group after `burst` events."""
        self._pauses = (first_pause, longest_pause)
        self._recent: deque[tuple[float, Hashable, Entry]] = deque(maxlen=burst)
        self._pause = 0.0
        self._quiet_until = -inf
        self._group: Group | None = None

    def hear(self, subject: Hashable, entry: Entry, now: float, within: float = inf) -> None:
        if self._group is None:
            recent = self._recent
            recent.append((now, subject, entry))
            if len(recent) != recent.maxlen or now - recent[0][0] > BURST_WITHIN:
                return
            self._group = Group(now, now)
            while len(recent) > 1:
                self._group.add(*recent.popleft()[1:])
            recent.clear()
        self._group.add(subject, entry)
        self._group.last = now
        self._group.latest = min(self._group.latest, now + within)

    def due(self) -> float:
        if (group := self._group) is None:
            return inf
        gathered = min(group.last + LULL, group.began + LONGEST_GATHERING)
        return min(group.latest, max(gathered, self._quiet_until))

    def take(self, now: float) -> Group:
        group, self._group = self._group, None
        assert group
        first, longest = self._pauses
        goes_on = group.began < self._quiet_until + self._pause
        self._pause = min(longest, 4 * self._pause) if goes_on else first
        self._quiet_until = now + self._pause
        return group
