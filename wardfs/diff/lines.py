"""Where two texts of any size differ, in time and memory that grow only with their length.

An exact comparison costs the product of the two lengths, so it is given a bounded piece at a time:

1. The lines that both start or end with are set aside.
2. If what is left is short, it is compared exactly.
3. Otherwise it is cut at anchors, and each part is compared from step 1.
4. What is still long is walked through with a window, which is compared exactly.

The hunks always turn the one text into the other. After step 2 they may not be the fewest.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from wardfs.diff.anchors import Anchor, anchors
from wardfs.diff.sequences import Hunk, changes
from wardfs.diff.texts import line_count, lines_from, lines_of, shared_end, shared_start
from wardfs.meanwhile import give_way

_EXACT = 10_000  # lines of each text: 12 MB, and 30 ms
_CUTS = 3  # how often a part is cut again
_WINDOW = 1024  # lines


def hunks(old: bytes, new: bytes) -> Iterator[Hunk]:
    """The changes in order, as byte offsets of whole lines. A shared line parts any two."""
    held = None
    for hunk in _compared(old, new, _CUTS):
        if held and (held.end, held.last) == (hunk.start, hunk.first):
            hunk = Hunk(held.start, hunk.end, held.first, hunk.last)
        elif held:
            yield held
        held = hunk
    if held:
        yield held


def _compared(old: bytes, new: bytes, cuts: int) -> Iterator[Hunk]:
    give_way()
    if old == new:
        return
    head = shared_start(old, new)
    old, new = old[head:], new[head:]
    tail = shared_end(old, new)
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    if not (old and new):
        yield Hunk(head, head + len(old), head, head + len(new))
    elif max(line_count(old), line_count(new)) <= _EXACT:
        gone, come = list(lines_of(old)), list(lines_of(new))
        yield from _in_bytes(changes(gone, come), gone, come, head, head)
    elif cuts and (found := anchors(old, new)):
        for one, other in pairwise([Anchor(0, 0), *found, Anchor(len(old), len(new))]):
            part = _compared(old[one.start : other.start], new[one.first : other.first], cuts - 1)
            yield from _shifted(part, head + one.start, head + one.first)
    else:
        yield from _shifted(_walked(old, new), head, head)


def _walked(old: bytes, new: bytes) -> Iterator[Hunk]:
    start = first = 0
    surplus = line_count(old) - line_count(new)  # of what lies ahead
    while True:
        give_way()
        same = shared_start(old, new, start, first)
        start, first = start + same, first + same
        gone, come = lines_from(old, start, _WINDOW), lines_from(new, first, _WINDOW)
        if not (gone and come):
            break
        found = _settled(gone, come, surplus)
        done = list(_in_bytes(found, gone, come, start, first))
        yield from done
        start, first = done[-1].end, done[-1].last
        surplus -= found[-1].end - found[-1].last
    if gone or come:
        yield Hunk(start, len(old), first, len(new))


def _settled(gone: list[bytes], come: list[bytes], surplus: int) -> list[Hunk]:
    """The changes in a window that what lies beyond it is not likely to overturn.

    Both start with a line that differs. A window that is not full holds the end of its text.
    """
    if max(len(gone), len(come)) < _WINDOW:
        return changes(gone, come)
    # Among lines that are all alike, a window alone cannot tell an insertion from a replacement.
    if added := _lines_before(gone, come):
        return [Hunk(0, 0, 0, added)]
    if dropped := _lines_before(come, gone):
        return [Hunk(0, dropped, 0, 0)]
    found = changes(gone, come)
    shared = len(gone) - sum(hunk.end - hunk.start for hunk in found)
    if surplus and 2 * shared < min(len(gone), len(come)):
        # They are out of step, and the longer text is the one that has lines to spare.
        most = min(abs(surplus), _WINDOW // 2)
        return [Hunk(0, most, 0, 0) if surplus > 0 else Hunk(0, 0, 0, most)]
    # Further on, a hunk may only come of the window cutting the two texts at different lines.
    return [hunk for hunk in found if max(hunk.start, hunk.first) < _WINDOW // 2]


def _lines_before(wanted: list[bytes], lines: list[bytes]) -> int:
    """How many `lines` come before they go on as `wanted` begins, for a quarter of a window."""
    if len(wanted) < _WINDOW:
        return 0
    text = b"".join(lines)
    place = text.find(b"\n" + b"".join(wanted[: _WINDOW // 4]))
    return text.count(b"\n", 0, place + 1)


def _in_bytes(
    found: list[Hunk], gone: list[bytes], come: list[bytes], start: int, first: int
) -> Iterator[Hunk]:
    here = list(accumulate(map(len, gone), initial=start))
    there = list(accumulate(map(len, come), initial=first))
    return (Hunk(here[a], here[b], there[c], there[d]) for a, b, c, d in found)


def _shifted(found: Iterator[Hunk], start: int, first: int) -> Iterator[Hunk]:
    return (Hunk(a + start, b + start, c + first, d + first) for a, b, c, d in found)
