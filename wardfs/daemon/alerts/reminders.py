"""Reminds the principal of proposals that wait for them."""

from math import inf

from wardfs.daemon.alerts import wording
from wardfs.store.events.ledger import Entry
from wardfs.store.files.alert_files import Memory
from wardfs.store.store import Store

OVERDUE = 3600 * 10**9
AGAIN = 24 * OVERDUE


class Reminders:
    """Tracks how long each path has waited. By proposal, a growing text would never get old."""

    def __init__(self, store: Store, memory: Memory) -> None:
        self._store = store
        self._memory = memory
        self._since: dict[str, int] = {}
        self.next_look: float = 0

    def hear(self, entry: Entry) -> None:
        now, path = self._store.clock(), entry.path or ""
        self.next_look = min(self.next_look, now + OVERDUE)
        if entry.decision == "superseded":
            if older := self._store.proposals.get(entry.proposal or 0):
                self._since.setdefault(path, older.created)
        elif entry.event == "proposal":
            self._since.pop(path, None)
            self._memory.reminded_of.discard(path)

    def look(self, now: int) -> str | None:
        self.next_look = now + OVERDUE  # should the store fail
        timed = {window.proposal for window in self._store.windows.all()}
        pending = [each for each in self._store.proposals.pending() if each.id not in timed]
        self._since = {
            each.path: min(each.created, self._since.get(each.path, now))
            for each in reversed(pending)
        }
        memory = self._memory
        memory.reminded_of &= self._since.keys()
        if not pending:
            self.next_look = self.next_look if timed else inf
            return None
        oldest = min(self._since.values())
        due = min(now, memory.reminded) + AGAIN if memory.reminded_of else oldest + OVERDUE
        if now < due:
            self.next_look = due
            return None
        memory.reminded, memory.reminded_of = now, set(self._since)
        self.next_look = now + AGAIN
        return wording.waiting(
            sorted(self._since, key=self._since.__getitem__), len(pending), oldest
        )
