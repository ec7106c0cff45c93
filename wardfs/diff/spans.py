"""Where two texts differ, roughly, at about the cost of comparing their bytes once.

It never takes a text apart into lines. What both start and end with is set aside, and a long
remainder is cut at a passage that both have once. So a few edits far apart give a few short spans.
"""

from wardfs.diff.sequences import Hunk
from wardfs.diff.texts import shared_ends
from wardfs.meanwhile import pieces

_SHORT = 2048  # bytes
_PASSAGE = 128
_MOST_CUTS = 256
_MOST_READ = 32  # times the two texts


def spans(old: bytes | bytearray, new: bytes | bytearray) -> list[Hunk]:
    """Whole lines, as byte offsets and in order, outside which the two texts are the same."""
    found: list[Hunk] = []
    waiting, cuts = [Hunk(0, len(old), 0, len(new))], _MOST_CUTS
    room = _MOST_READ * (len(old) + len(new))
    while waiting:
        start, end, first, last = span = _trimmed(old, new, waiting.pop())
        room -= end - start + last - first
        is_long = min(end - start, last - first) > _SHORT and cuts > 0 and room > 0
        if is_long and (cut := _cut(old, new, span)):
            waiting += Hunk(cut[0], end, cut[1], last), Hunk(start, cut[0], first, cut[1])
            cuts -= 1
        elif start < end or first < last:
            found.append(span)
    return found


def _trimmed(old: bytes | bytearray, new: bytes | bytearray, span: Hunk) -> Hunk:
    start, end, first, last = span
    head, tail = shared_ends(old, new, span)
    if head == end - start == last - first:
        return Hunk(end, end, last, last)
    head = max(0, old.rfind(b"\n", start, start + head) + 1 - start)
    starts_lines = all(
        place == low + head or text[place - 1] == 10
        for text, low, place in ((old, start, end - tail), (new, first, last - tail))
    )
    if tail and not starts_lines:
        tail = end - (old.find(b"\n", end - tail, end) + 1 or end)
    return Hunk(start + head, end - tail, first + head, last - tail)


def _cut(old: bytes | bytearray, new: bytes | bytearray, span: Hunk) -> tuple[int, int] | None:
    """The start of a line in each, from which they go on alike."""
    start, end, first, last = span
    for quarter in (2, 1, 3):
        here = old.find(b"\n", start + (end - start) * quarter // 4, end - _PASSAGE)
        passage = old[here : here + _PASSAGE]
        there = _find(new, passage, first, last) if here >= 0 else -1
        if there >= 0 and _find(new, passage, there + 1, last) < 0:
            return here + 1, there + 1
    return None


def _find(text: bytes | bytearray, passage: bytes | bytearray, start: int, end: int) -> int:
    for first, last in pieces(start, end):
        if (found := text.find(passage, first, min(end, last + len(passage)))) >= 0:
            return found
    return -1
