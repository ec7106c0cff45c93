"""Damage from reading or writing a text in the wrong encoding.

The old text is at hand, so nothing need be guessed: each mistake is made on purpose with some of
the text that has gone, and the result is looked for in what has come.
"""

import codecs
import re
from collections.abc import Iterator
from heapq import nlargest

from wardfs.gate.rules.screens.changed import Changed
from wardfs.meanwhile import paced, whole_lines
from wardfs.text import Bytes

# What UTF-8 is commonly taken for.
_MISREADINGS = (
    *("latin-1", "cp1252", "gbk", "gb18030", "cp932", "cp949", "cp950"),
    *("cp1250", "cp1251", "cp1255", "cp1256", "cp437", "cp850", "mac-roman"),
)
_RUN = re.compile(rb"[^\n\x80-\xff]{0,4}[\x80-\xff]+[^\n\r\x80-\xff]{0,4}")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_UNREADABLE = "\N{REPLACEMENT CHARACTER}"
_SEARCHED = 1 << 16  # bytes of the text that has gone
_TRIED = 8
_NEAR = 1 << 16


def garbled(changed: Changed) -> str | None:
    gone, come = changed.gone[:_SEARCHED], changed.come[: 4 * _SEARCHED]
    if changed.is_append or gone.isascii() or not _is_valid(gone, is_whole=False):
        return None
    lost = (run for run in paced(dict.fromkeys(_RUN.findall(gone)), 4) if run not in come)
    for run in nlargest(_TRIED, lost, key=len):
        for mistake in _mistakes(run.decode(errors="ignore")):
            if (said := mistake.encode()) in come and said not in gone:
                return "garbles text that was there, as if it had been read in the wrong encoding"
    return None


def _mistakes(text: str) -> Iterator[str]:
    """What becomes of the text, or of its start, by each mistake."""
    if not (found := _NOT_ASCII.search(text)):
        return
    raw = found[0][:12].encode()
    for name in _MISREADINGS:
        for errors in ("replace", "ignore"):
            # Only as far as it is certain: a last byte may join with whatever follows it.
            misread = codecs.getincrementaldecoder(name)(errors).decode(raw)
            if len(found[0]) == 1 and not misread.isascii():
                yield text[: found.start()] + misread + text[found.end() :]
            for start in (misread, misread.partition(_UNREADABLE)[0]):
                if len(start) > 1 and not start.isascii():
                    yield start
    is_worded = any(map(str.isalpha, found[0]))  # or "?" in its place may be meant
    for mark in (_UNREADABLE, "?") if is_worded else (_UNREADABLE,):
        for length in (len(found[0]), len(found[0].encode())):
            yield text[: found.start()] + mark * length + text[found.end() :]
    if is_worded and len(found[0]) > 2:
        yield _UNREADABLE * 3


def made_invalid(changed: Changed) -> str | None:
    """A character may be split across two writes, so the very end of the text may be unfinished."""
    if changed.come.isascii() or not changed.before or _is_valid(changed.come, is_whole=False):
        return None
    near = bytes(changed.before[-_NEAR:]).lstrip(bytes(range(0x80, 0xC0)))
    if _is_valid(near, is_whole=False) and _is_valid(changed.before, is_whole=False):
        # A lone last byte may have been Latin-1, and no start of a character. Then an honest line
        # that follows is not at fault, and must not be held for ever.
        is_at_fault = not (changed.is_append and _is_valid(changed.written, is_whole=True))
        return "puts bytes that are not UTF-8 into a UTF-8 text" if is_at_fault else None
    return None


def _is_valid(data: Bytes, *, is_whole: bool) -> bool:
    try:
        for part in whole_lines(data):
            codecs.utf_8_decode(part, "strict", is_whole)
    except UnicodeDecodeError:
        return False
    return True
