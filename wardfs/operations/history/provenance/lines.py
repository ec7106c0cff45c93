"""Every line that some files have ever had, and which earlier line each one continues.

A line keeps its identity while it stays in place. One that appears continues an earlier line with
the same text, if that one went away in one of these ways:

1. in the same commit, as in a rename or a reordering;
2. at any earlier time, if it appears by a restore or a repair;
3. by the same writer, within ten minutes before it appears, as in a cut and paste;
4. from another file, after it appears, as in archiving. A short line must go within ten minutes,
   since two notes often have one by chance.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from wardfs import diff
from wardfs.operations.history.provenance.authors import Authors
from wardfs.operations.history.provenance.steps import Splice, Step, key_of, steps
from wardfs.steps import Work
from wardfs.store.store import Store
from wardfs.store.texts.history import Version

LARGEST = 16 << 20  # bytes of one file
_SOON = 10 * 60 * 10**9
_DISTINCT = 16  # bytes from which a line is taken for no coincidence
_NEAREST = 8
_EXACT = 2000  # lines
_BRING_BACK = ("restore", "repair", "reweave")
_STEPS_AT_ONCE = 64


@dataclass(slots=True, eq=False)
class Line:
    text: bytes  # with its end, as it last stood
    path: str
    born: Version
    is_uncertain: bool  # it may be from a pruned version before that one
    ended: Step | None = None
    went: int = 0  # when it ended
    after: "Line | None" = None  # the line above it, when it ended


@dataclass(slots=True)
class Lines:
    authors: Authors
    standing: dict[str, list[Line]] = field(default_factory=dict)  # by file, in order
    ended: list[Line] = field(default_factory=list)
    _by_text: dict[bytes, list[Line]] = field(default_factory=lambda: defaultdict(list))
    _earlier: dict[Line, Line | None] = field(default_factory=dict)

    def read(self, store: Store, files: Iterable[str]) -> Work[None]:
        for path in files:
            lines = self.standing[path] = []
            for done, step in enumerate(steps(store, path)):
                for splice in step.splices:
                    self._splice(path, lines, step, splice)
                if done % _STEPS_AT_ONCE == 0:
                    yield
        self.ended.sort(key=attrgetter("went"))
        for line in self.ended:
            self._by_text[key_of(line.text)].append(line)

    def earlier(self, line: Line) -> Line | None:
        """The line that this one continues, if any."""
        if line not in self._earlier:
            alike = self._by_text.get(key_of(line.text))
            self._earlier[line] = next(self._sources(line, alike), None) if alike else None
        return self._earlier[line]

    def first(self, line: Line) -> Line:
        while earlier := self.earlier(line):
            line = earlier
        return line

    def _sources(self, line: Line, alike: list[Line]) -> Iterator[Line]:
        now = line.born.committed
        place = bisect_left(alike, now, key=attrgetter("went"))
        near = alike[max(0, place - _NEAREST) : place + _NEAREST]
        near.sort(key=lambda each: (abs(each.went - now), each.path != line.path))
        return (
            each for each in near if each.born.seq < line.born.seq and self._continues(line, each)
        )

    def _continues(self, line: Line, old: Line) -> bool:
        assert old.ended
        made, gap = self.authors.event(line.born.seq), old.went - line.born.committed
        ending = self.authors.ending(old.path, old.ended)
        if not gap and (ending.get("seq") == line.born.seq or old.ended.is_removal):
            return True
        if not (key := key_of(line.text)):
            return False
        if ending.get("seq", 0) < line.born.seq:
            is_cut = -gap <= _SOON and made.get("writer") == ending.get("writer")
            is_own = old.path == line.path
            return made.get("event") in _BRING_BACK or (is_cut and (is_own or len(key) >= 4))
        return old.path != line.path and (gap <= _SOON or len(key) >= _DISTINCT)

    def _splice(self, path: str, lines: list[Line], step: Step, splice: Splice) -> None:
        at, gone, come = splice
        old = lines[at : at + len(gone)]
        same = _unchanged(gone, come) if gone and come else {}
        new = [
            old[same[place]]
            if place in same
            else Line(text, path, step.version, step.follows_a_gap)
            for place, text in enumerate(come)
        ]
        for place in same:
            new[place].text = come[place]
        kept, above = set(same.values()), lines[at - 1] if at else None
        went = (step.is_removal and step.version.removed) or step.version.committed
        ending = step._replace(splices=[])
        for place, line in enumerate(old):
            if place not in kept:
                line.ended, line.went, line.after = ending, went, above
                self.ended.append(line)
            above = line
        lines[at : at + len(gone)] = new


def _unchanged(gone: list[bytes], come: list[bytes]) -> dict[int, int]:
    """The lines that differ only in their ends: each one's place in `come`, and that in `gone`."""
    old, new = list(map(key_of, gone)), list(map(key_of, come))
    if old == new:
        return dict(enumerate(range(len(old))))
    if set(old).isdisjoint(new) or max(len(old), len(new)) > _EXACT:
        return {}
    runs = diff.matches(old, new)
    return {first + n: start + n for start, first, length in runs for n in range(length)}
