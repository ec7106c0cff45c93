"""Sorts the lines that differ between two texts into gained, lost and reworded. It does no I/O."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, islice, product

from wardfs import diff

_ALIKE = 0.5  # the share of the longer line's words that a rewording keeps
_MOST_PAIRS = 20_000  # that are tried in one comparison, which holds up the mount


@dataclass(slots=True)
class Difference:
    """The net effect of some changes on one file. Blank lines and line ends do not count."""

    gained: Counter[str] = field(default_factory=Counter)
    lost: Counter[str] = field(default_factory=Counter)
    _candidates: list[tuple[str, str]] = field(default_factory=list)

    def add(self, old: bytes, new: bytes) -> None:
        room = _MOST_PAIRS
        for hunk in diff.hunks(old, new):
            gone, come = lines(old[hunk.start : hunk.end]), lines(new[hunk.first : hunk.last])
            self.lost.update(gone)
            self.gained.update(come)
            tried = (
                product(gone, come)
                if len(gone) * len(come) <= room
                else zip(gone, come, strict=False)
            )
            room -= len(pairs := list(islice(tried, room)))
            self._candidates += _alike(pairs)
        both = self.lost & self.gained  # reordered, or put back
        self.lost -= both
        self.gained -= both
        for line in self.lost.keys() & lines(new) if self.lost else ():
            del self.lost[line]  # a second copy

    def take_reworded(self) -> list[tuple[str, str]]:
        """Take out each lost line that a gained one has replaced, with that one."""
        found = []
        for before, after in self._candidates:
            if self.lost[before] and self.gained[after]:
                take(self.lost, before)
                take(self.gained, after)
                found.append((before, after))
        return found


def take(counts: Counter[str], line: str) -> None:
    counts[line] -= 1
    if not counts[line]:
        del counts[line]


def lines(data: bytes) -> list[str]:
    found = (line.strip() for line in data.decode("utf-8-sig", "replace").split("\n"))
    return [line for line in found if line]


def telling(found: Iterable[str]) -> list[str]:
    """The lines, with headings, rules and the like last: they say least about a note."""
    return sorted(found, key=lambda line: line.startswith("#") or not re.search(r"\w", line))


def _alike(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The pairs in which one line could be a rewording of the other, the likest first."""
    words = {line: _words(line) for line in set(chain.from_iterable(pairs))}
    scored = [
        (len(one & other) / max(len(one), len(other), 1), before, after)
        for before, after in pairs
        for one, other in [(words[before], words[after])]
    ]
    scored.sort(key=lambda each: -each[0])
    return [(before, after) for likeness, before, after in scored if likeness >= _ALIKE]


def _words(line: str) -> set[str]:
    """Its words or, where a script has no spaces between them, its characters."""
    return set(re.findall(r"[\u2e80-\ud7af]|[^\W\u2e80-\ud7af]+", line.casefold()))
