"""Text that a model reads and a person does not see. It is searched for in its UTF-8 form."""

import re

from wardfs.gate.rules.screens.changed import Changed
from wardfs.meanwhile import whole_lines

_TAG = rb"\xf3\xa0[\x80\x81][\x80-\xbf]"
_TAG_LETTER, _TAG_DIGIT = rb"\xf3\xa0\x81[\xa1-\xba]", rb"\xf3\xa0\x80[\xb0-\xb9]"
# The flag of a region, as for Scotland: a black flag, a short code in tags, and a closing tag.
# At the end of the text it may be unfinished, since the next write may bring the rest.
_FLAG = re.compile(
    rb"\xf0\x9f\x8f\xb4(?:%b|%b){1,6}(?:\xf3\xa0\x81\xbf|(?=[\xf3\xa0\x80\x81]{0,3}\Z))"
    % (_TAG_LETTER, _TAG_DIGIT)
)
_SELECTOR = rb"\xef\xb8[\x80-\x8f]|\xf3\xa0[\x84-\x87][\x80-\xbf]"
_NO_WIDTH = rb"\xe2\x80[\x8b-\x8d]|\xe2\x81[\xa0-\xa4]|\xef\xbb\xbf"
_KINDS = (
    ("Unicode tag characters", re.compile(_TAG)),
    # One selector picks a character's form, and pasted emoji often have two or three.
    ("a run of variation selectors", re.compile(rb"(?:%b){6}" % _SELECTOR)),
    # A run of one such character is a stray from an editor. It takes two to spell anything.
    ("a run of characters that have no width", re.compile(rb"(?:%b){16}" % _NO_WIDTH)),
    ("a right-to-left override", re.compile(rb"\xe2\x80\xae[^\n\xe2]*?[A-Za-z]{3}")),
)
# Any of those has one of these, which are quicker to look for.
_STARTS = (
    b"\xf3\xa0",
    b"\xef\xb8",
    b"\xef\xbb",
    b"\xe2\x81",
    *(b"\xe2\x80%c" % n for n in b"\x8b\x8c\x8d\xae"),
)
_CONCEALED = re.compile(rb"\x1b\[8m")


def text(changed: Changed) -> str | None:
    if changed.brings(b"\x1b") and changed.adds(_CONCEALED):
        return "adds text that a terminal does not show"
    if changed.come.isascii() or not changed.brings(*_STARTS):
        return None
    for name, pattern in _KINDS:
        if (found := _count(pattern, changed.come)) and found > _count(pattern, changed.gone):
            return f"adds text that a person cannot see, in {name}"
    return None


def _count(pattern: re.Pattern[bytes], data: bytes) -> int:
    runs = (run for part in whole_lines(data) for run in pattern.findall(_FLAG.sub(b"", part)))
    return sum(len(run) < 48 or run != run[:3] * 16 for run in runs)
