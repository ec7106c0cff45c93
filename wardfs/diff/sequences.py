"""The fewest changes between two short sequences, by RapidFuzz's longest common subsequence."""

from collections.abc import Hashable, Sequence
from itertools import chain, count
from typing import NamedTuple


class Hunk(NamedTuple):
    """`old[start:end]` gives way to `new[first:last]`."""

    start: int
    end: int
    first: int
    last: int


def changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
    """The changes, in order. Each pair of items costs a bit, so a long text needs `hunks`."""
    found, start, first = [], 0, 0
    for end, last, length in [*matches(old, new), (len(old), len(new), 0)]:
        if (start, first) != (end, last):
            found.append(Hunk(start, end, first, last))
        start, first = end + length, last + length
    return found


def matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int, int]]:
    """The runs that the two share: where each starts in `old` and in `new`, and its length."""
    from rapidfuzz.distance import LCSseq  # slow to load, and most commands compare nothing

    # RapidFuzz takes two items with one hash for the same. Numbers are their own hashes.
    number = dict(zip(chain(old, new), count())).__getitem__
    edits = LCSseq.editops(list(map(number, old)), list(map(number, new)))
    return [(run.a, run.b, run.size) for run in edits.as_matching_blocks() if run.size]
