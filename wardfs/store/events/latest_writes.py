"""The writes that landed among the ledger's latest events, with each event read only once."""

from collections import deque
from collections.abc import Iterator
from itertools import takewhile

from wardfs.store.events.ledger import Event, Ledger

_KEPT = ("seq", "time", "writer", "path", "version")


class LatestWrites:
    """A burst of held changes asks at each change, and must not pay for those before it."""

    def __init__(self, ledger: Ledger, within: int) -> None:
        self._ledger, self._within = ledger, within
        self._writes = deque[Event]()  # newest first
        self._read: tuple[int, bytes | None] = 0, None  # the last event seen, and its hash

    def since(self, moment: int) -> Iterator[Event]:
        """Those that are that recent, newest first."""
        self._catch_up(moment)
        return takewhile(lambda each: each["time"] >= moment, self._writes)

    def _catch_up(self, moment: int) -> None:
        ledger, (seen, digest), head = self._ledger, self._read, self._ledger.head()
        if ledger.hash_of(seen) != digest:  # it was rolled back
            seen = 0
            self._writes.clear()
        oldest, new = head - self._within + 1, []
        for event in ledger.backwards() if head > seen else ():
            if event["seq"] <= seen or event["seq"] < oldest or event["time"] < moment:
                break
            if event["event"] in ("write", "append") and event.get("decision") == "permitted":
                new.append({name: event[name] for name in _KEPT})
        self._writes.extendleft(reversed(new))
        while self._writes and self._writes[-1]["seq"] < oldest:
            self._writes.pop()
        self._read = head, ledger.hash_of(head)
