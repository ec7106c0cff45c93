"""Lines that a change drops but does not lose: they stand twice, or were moved to another note."""

from codecs import BOM_UTF8
from collections import Counter

from wardfs import meanwhile
from wardfs.gate.decision import Copies
from wardfs.gate.rules.words import less
from wardfs.meanwhile import paced
from wardfs.text import Bytes

ARCHIVED_IN = "archived_in"  # the key, in an event's detail, of the notes that took its lines
LARGEST = 8 << 20  # bytes. A larger text gets no credit, since all its lines must be counted


def lines(text: Bytes) -> list[bytes]:
    """The lines that have words, each without the space and the line end that follow it."""
    parts = (part.replace(BOM_UTF8, b"") for part in meanwhile.whole_lines(text))
    return [line for part in parts for line in map(bytes.rstrip, part.split(b"\n")) if line]


def counted_lines(text: Bytes) -> Counter[bytes]:
    counts = Counter[bytes]()
    for part in meanwhile.whole_lines(text):
        counts.update(lines(part))
    return counts


class Credit:
    """Rewrites the two sides of one change so that only what is really lost differs."""

    def __init__(self, copies: Copies) -> None:
        self._copies = copies
        self.notes: set[str] = set()  # those in which it has found moved lines

    def __call__(self, old: Bytes, new: Bytes) -> tuple[Bytes, Bytes]:
        """The old text less the surplus copies that go, and the new one with what was moved."""
        if max(len(old), len(new)) > LARGEST:
            return old, new
        before, after = counted_lines(old), counted_lines(new)
        gone = less(before, after)
        moved: set[bytes] = set()
        for note, found in self._copies({x for x in paced(gone) if x not in after}).items():
            if found - moved:
                self.notes.add(note)
                moved |= found
        for line in paced(gone):
            if line in after or line in moved:
                before[line] = after[line] = max(1, after[line])
        return _joined(before), _joined(after)


def _joined(counts: Counter[bytes]) -> bytes:
    return b"\n".join(paced(counts.elements()))
