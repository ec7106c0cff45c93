"""Keeps a flood out of the ledger.

A signed event cannot be edited, so the first of a run of identical verdicts is logged and the rest
are only counted. When the run is a day old, or the daemon stops, one more event seals the count.

Verdicts that all differ have an allowance. Past it they are counted by surface, so that a flood
cannot hide an attempt on one, and the rest are counted by writer.
"""

from dataclasses import dataclass, replace

from wardfs.store.catalog import Catalog
from wardfs.store.database import Database
from wardfs.store.events.allowance import Allowance
from wardfs.store.events.ledger import Clock, Entry, Ledger
from wardfs.text import counted

_LONGEST_RUN = 24 * 3600 * 10**9
_MOST_RUNS = 4096
_RUNS_A_DAY = 1000


@dataclass(slots=True)
class _Run:
    seq: int
    began: int
    last: int
    count: int = 1


class Repeats:
    def __init__(self, db: Database, ledger: Ledger, catalog: Catalog, clock: Clock) -> None:
        self._db = db
        self._ledger = ledger
        self._catalog = catalog
        self._clock = clock
        self._in_full, self._by_surface = Allowance(clock), Allowance(clock)
        self._runs: dict[object, _Run] = {}
        self.unsaved: dict[int, _Run] = {}

    def note(self, entry: Entry) -> None:
        programs = tuple(link.rpartition("[")[0] for link in entry.chain)
        text = str(entry.detail.get("refused_text"))  # each one that is kept has its own event
        key = (entry.event, entry.path, entry.writer, entry.channel, entry.reason, programs, text)
        if self._counts(key, entry):
            return
        if "authorization" in entry.detail or self._in_full.take(1, _RUNS_A_DAY):
            self._begin(key, entry)
            return
        if entry.proposal or self._catalog.get(entry.path or ""):
            like = (entry.path, entry.writer, entry.decision, entry.proposal)
            if self._counts(like, entry):
                return
            if self._by_surface.take(1, _RUNS_A_DAY):
                reason = f"{entry.reason} (in a flood: the count is of any attempt on this file)"
                self._begin(like, replace(entry, reason=reason))
                return
        if not self._counts(entry.writer, entry):
            reason = "there are too many different attempts to record each, so they are counted"
            flood = Entry("flood", entry.writer, None, entry.channel, "refused", reason)
            self._begin(entry.writer, replace(flood, uid=entry.uid, chain=entry.chain))

    def _counts(self, key: object, entry: Entry) -> bool:
        """Count an entry, if it is one more of a run."""
        now, run = self._clock(), self._runs.get(key)
        if run is None or now - run.began >= _LONGEST_RUN:
            return False
        run.count += 1
        run.last = now
        self.unsaved[run.seq] = run
        self._ledger.tell(entry)
        return True

    def _begin(self, key: object, entry: Entry) -> None:
        if key in self._runs or len(self._runs) >= _MOST_RUNS:
            ended = self._runs.pop(key if key in self._runs else next(iter(self._runs)))
            self.save()
            self._seal("seq = ?", ended.seq)
        now = self._clock()
        self._runs[key] = _Run(self._ledger.append(entry), now, now)

    def count(self, seq: int) -> int:
        if run := self.unsaved.get(seq):
            return run.count
        return int(self._db.value("SELECT count FROM repeats WHERE seq = ?", seq) or 1)

    def save(self) -> None:
        with self._db.transaction():
            for run in self.unsaved.values():
                self._db.rows("REPLACE INTO repeats VALUES (?,?,?,0)", run.seq, run.count, run.last)
        self.unsaved.clear()

    def seal_all(self) -> None:
        self.save()
        self._runs.clear()
        self._seal("1")

    def _seal(self, which: str, *values: object) -> None:
        with self._db.transaction():
            query = f"SELECT seq, count, last FROM repeats WHERE NOT sealed AND {which}"
            for seq, count, last in self._db.rows(query, *values):
                reason = f"event {seq} happened {counted(count, 'time')}"
                detail = {"of": seq, "count": count, "last": last}
                self._ledger.append(Entry("tally", reason=reason, detail=detail))
                self._db.rows("UPDATE repeats SET sealed = 1 WHERE seq = ?", seq)
