"""Keeps a flood out of the ledger.

A signed event cannot be edited, so the first of a run of identical verdicts is logged and the rest
are only counted. When the run is a day old, or the daemon stops, one more event seals the count.
"""

from dataclasses import dataclass

from wardfs.store.database import Database
from wardfs.store.ledger import Clock, Entry, Ledger
from wardfs.text import counted

_LONGEST_RUN = 24 * 3600 * 10**9
_MOST_RUNS = 4096


@dataclass(slots=True)
class _Run:
    seq: int
    began: int
    last: int
    count: int = 1


class Repeats:
    def __init__(self, db: Database, ledger: Ledger, clock: Clock) -> None:
        self._db = db
        self._ledger = ledger
        self._clock = clock
        self._runs: dict[object, _Run] = {}
        self.unsaved: dict[int, _Run] = {}

    def note(self, entry: Entry) -> None:
        programs = tuple(link.rpartition("[")[0] for link in entry.chain)
        key = (entry.event, entry.path, entry.writer, entry.channel, entry.reason, programs)
        now = self._clock()
        run = self._runs.get(key)
        if run is not None and now - run.began < _LONGEST_RUN:
            run.count += 1
            run.last = now
            self.unsaved[run.seq] = run
            self._ledger.tell(entry)
            return
        if run is not None or len(self._runs) >= _MOST_RUNS:
            ended = self._runs.pop(key if run else next(iter(self._runs)))
            self.save()
            self._seal("seq = ?", ended.seq)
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
