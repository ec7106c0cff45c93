"""Where two sequences differ."""

import difflib
from collections.abc import Hashable, Sequence

# difflib's time grows with the square of the lines, so past this many all count as replaced.
MOST_COMPARED = 5000


def changes(
    old: Sequence[Hashable], new: Sequence[Hashable], most: int = MOST_COMPARED
) -> list[tuple[int, int, int, int]]:
    """Each as the start and end of what goes from `old`, and of what comes from `new`."""
    head, tail = shared_ends(old, new)
    gone, come = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(gone), len(come)) > most:
        return [(head, head + len(gone), head, head + len(come))]
    return [
        (head + start, head + end, head + first, head + last)
        for kind, start, end, first, last in difflib.SequenceMatcher(None, gone, come).get_opcodes()
        if kind != "equal"
    ]


def shared_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many lines the two have in common at the start, and then at the end."""
    head = _shared(old, new)
    return head, _shared(old[head:][::-1], new[head:][::-1])


def _shared(one: Sequence[object], other: Sequence[object]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))
