"""Two texts as a diff shows them: what has changed, the lines round it, and what is left out."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from wardfs.diff.lines import hunks
from wardfs.diff.texts import line_count, lines_from

Kind = Literal["changed", "context", "skipped"]

_CONTEXT = 3


class Stretch(NamedTuple):
    kind: Kind
    old: bytes
    new: bytes
    start: int  # how many lines of the old text come before it
    first: int  # and of the new


def stretches(old: bytes, new: bytes) -> Iterator[Stretch]:
    """All of both texts, in order, or nothing if they are the same."""
    start = first = 0
    for kind, gone, come in _pieces(old, new):
        if gone or come:
            yield Stretch(kind, gone, come, start, first)
            start, first = start + line_count(gone), first + line_count(come)


def _pieces(old: bytes, new: bytes) -> Iterator[tuple[Kind, bytes, bytes]]:
    done, lead = 0, 0
    for start, end, first, last in hunks(old, new):
        yield from _unchanged(old[done:start], lead, _CONTEXT)
        yield "changed", old[start:end], new[first:last]
        done, lead = end, _CONTEXT
    if lead:
        yield from _unchanged(old[done:], lead, 0)


def _unchanged(text: bytes, lead: int, trail: int) -> Iterator[tuple[Kind, bytes, bytes]]:
    head, tail = sum(map(len, lines_from(text, 0, lead))), len(text)
    for _ in range(trail):
        tail = max(head, text.rfind(b"\n", 0, max(0, tail - 1)) + 1)
    before, between, after = text[:head], text[head:tail], text[tail:]
    yield "context", before, before
    yield "skipped", between, between
    yield "context", after, after
