"""Lines that a change drops but does not lose: they stand twice, or were moved to another note."""

from codecs import BOM_UTF8
from collections import Counter

from wardfs.gate.decision import Copies
from wardfs.text import Bytes

ARCHIVED_IN = "archived_in"  # the key, in an event's detail, of the notes that took its lines
LARGEST = 8 << 20  # bytes. A larger text gets no credit, since all its lines must be counted


def lines(text: Bytes) -> list[bytes]:
    """The lines that have words, each without the space and the line end that follow it."""
    every = bytes(text).replace(BOM_UTF8, b"").split(b"\n")
    return [line for line in map(bytes.rstrip, every) if line]


class Credit:
    """Rewrites the two sides of one change so that only what is really lost differs."""

    def __init__(self, copies: Copies) -> None:
        self._copies = copies
        self.notes: set[str] = set()  # those in which it has found moved lines

    def __call__(self, old: Bytes, new: Bytes) -> tuple[Bytes, Bytes]:
        """The old text less the surplus copies that go, and the new one with what was moved."""
        if max(len(old), len(new)) > LARGEST:
            return old, new
        before, after = Counter(lines(old)), Counter(lines(new))
        gone = before - after
        moved: set[bytes] = set()
        for note, found in self._copies(gone.keys() - after.keys()).items():
            if found - moved:
                self.notes.add(note)
                moved |= found
        for line in gone:
            if line in after or line in moved:
                before[line] = after[line] = max(1, after[line])
        return b"\n".join(before.elements()), b"\n".join(after.elements())
