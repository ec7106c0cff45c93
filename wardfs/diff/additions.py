"""Picks out what a text has that is new, as something to append to a Markdown file."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from wardfs.diff.merge import plain, usual_end
from wardfs.meanwhile import paced, whole_lines

# A fenced block of code stays whole. Anything else is taken a line at a time.
_PIECE = re.compile(rb"^ {0,3}(```|~~~)[^\n]*\n.*?^ {0,3}\1[^\n]*\n|[^\n]*\n", re.M | re.S)
# A heading, a rule or a blank line, which belongs with the lines round it wherever it stands.
_FRAME = re.compile(rb"#{1,6} .*\n|[\s|:*=_-]*")


def new_lines(current: bytes, proposed: bytes, earlier: Iterable[bytes] = ()) -> bytes:
    """The bytes to append so that `current` gains the lines of `proposed` that are new.

    A line is not new if `current` or an `earlier` text has it. The file keeps its line ends.
    """
    parts = (part for text in (current, *earlier) for part in whole_lines(plain(text)))
    known = {b"", *(line.rstrip() for part in parts for line in part.split(b"\n"))}

    def is_known(piece: bytes) -> bool:
        return known.issuperset(line.rstrip() for line in piece.split(b"\n"))

    def is_old_text(piece: bytes) -> bool:
        return is_known(piece) and not _FRAME.fullmatch(piece)

    def passages() -> Iterator[bytes]:
        pieces = (found[0] for found in paced(_PIECE.finditer(plain(proposed))))
        for _, group in groupby(pieces, is_old_text):
            run = list(group)
            if new := [place for place, piece in enumerate(run) if not is_known(piece)]:
                yield from run[new[0] : new[-1] + 1]

    if not (added := b"".join(passages())):
        return b""
    start = b"" if current.endswith(b"\n") or not plain(current) else b"\n"
    return (start + added).replace(b"\n", usual_end(current))
