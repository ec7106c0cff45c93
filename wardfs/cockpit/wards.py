"""Where the cockpit gets its wards. Pages know a ward only through `Wards` and `Connection`.

So a ward can as well be on another host: the fleet supplies its own pair.
"""

import threading
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from wardfs import home
from wardfs.client import connection, health, status_checks
from wardfs.client.deferred import Key
from wardfs.home import Record
from wardfs.messages import Message, replies, requests
from wardfs.messages.health import Summary, down

_PATIENCE = 0.5  # seconds: a ward that hangs must not hold up the pages of the others
_SILENT_AFTER = 3  # seconds. Until then, a slow ward is taken to be as it last was
_WOKEN_WITHIN = 30  # the same for one that was asleep: many may be waking at once
_FRESH_FOR = 0.02  # seconds for each ward, so that asking takes the same share of time for many


class Connection(Protocol):
    """One ward. The methods block, and raise `NoDaemon` if it cannot be reached."""

    def exchange(self, request: Message, key: Key | None) -> Any:
        """Send a request, signed if there is a key, and return the answer's JSON."""

    def status(self) -> replies.Status:
        """Return the brief status, which has the level, the leases and the warnings."""


class Wards(Protocol):
    def summaries(self, on_show: str) -> list[Summary]:
        """List every ward at once, with no error. Only the one with this id must be up to date."""

    def connect(self, ward: str) -> Connection | None:
        """Return the ward with this id, if there is one."""


@dataclass(frozen=True, slots=True)
class _LocalConnection:
    record: Record

    def exchange(self, request: Message, key: Key | None) -> Any:
        return connection.exchange(self.record, request, key, None)

    def status(self) -> replies.Status:
        found = replies.Status.model_validate(self._ask(requests.Status(brief=True)))
        return status_checks.seen_from_outside(self.record, found, self._ask)

    def _ask(self, query: Message) -> Any:
        return self.exchange(query, None)


class _Question(NamedTuple):
    """One asking of a ward how it is."""

    record: Record
    began: float
    deadline: float
    answer: Future[Summary]
    last: Summary | None  # the answer before this one

    def best_answer(self) -> Summary:
        if self.answer.done():
            return self.answer.result()
        record = self.record
        if time.monotonic() >= self.deadline:
            return health.unanswered(record, down("Its daemon does not answer."))
        return self.last or Summary(id=record.id, directory=str(record.directory), is_known=False)


class LocalWards:
    """The wards of this machine."""

    def __init__(self) -> None:
        self._asked: dict[str, _Question] = {}

    def summaries(self, on_show: str) -> list[Summary]:
        records = home.survey()[0]
        fresh_for = _FRESH_FOR * len(records)
        asked = [self._ask(each, 0 if each.id == on_show else fresh_for) for each in records]
        for each in asked:
            until = each.deadline if each.record.id == on_show else each.began + _PATIENCE
            wait([each.answer], max(0, until - time.monotonic()))
        return [each.best_answer() for each in asked]

    def connect(self, ward: str) -> Connection | None:
        return next((_LocalConnection(each) for each in home.survey()[0] if each.id == ward), None)

    def _ask(self, record: Record, fresh_for: float) -> _Question:
        known, now = self._asked.get(record.id), time.monotonic()
        if known and (not known.answer.done() or now - known.began < fresh_for):
            return known
        answer, last = Future[Summary](), known.answer.result() if known else None
        deadline = now + (_SILENT_AFTER if record.asleep_at() is None else _WOKEN_WITHIN)
        asked = self._asked[record.id] = _Question(record, now, deadline, answer, last)
        # Not a pool, whose threads would keep the process from ending while a ward hangs.
        threading.Thread(
            target=lambda: answer.set_result(health.summary(record, last)), daemon=True
        ).start()
        return asked
