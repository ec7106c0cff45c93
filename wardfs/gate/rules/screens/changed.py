"""The part of a file that a change touches, which is what a screen looks at."""

import re
from dataclasses import dataclass
from typing import Self

from wardfs import diff
from wardfs.meanwhile import LARGE, frozen, whole_lines
from wardfs.policy.rules import Cap
from wardfs.text import Bytes

_LOOK_BACK = 512  # bytes of an unfinished last line


@dataclass(frozen=True, slots=True)
class Changed:
    path: str
    before: Bytes
    written: Bytes  # the whole new text, or what is appended
    is_append: bool
    gone: bytes  # the lines that it touches, as they were
    come: bytes  # and as they would be
    cap: Cap | None

    @classmethod
    def by_append(cls, path: str, before: Bytes, data: bytes, cap: Cap | None = None) -> Self:
        start = max(0, len(before) - _LOOK_BACK)
        start = before.rfind(b"\n", start) + 1 or start
        unfinished = bytes(before[start:]).lstrip(bytes(range(0x80, 0xC0)))
        return cls(path, before, data, True, unfinished, unfinished + data, cap)

    @classmethod
    def by_write(cls, path: str, before: Bytes, data: Bytes, cap: Cap | None = None) -> Self:
        spans = diff.spans(before, data)
        gone = b"".join(frozen(before, span.start, span.end) for span in spans)
        come = b"".join(frozen(data, span.first, span.last) for span in spans)
        return cls(path, before, data, False, gone, come, cap)

    @property
    def size(self) -> int:
        return len(self.written) + (len(self.before) if self.is_append else 0)

    def adds(self, pattern: re.Pattern[bytes]) -> bool:
        """Would the touched lines match more often than they did? No match may span lines."""
        found = _matches(pattern, self.come)
        return found > 0 and found > _matches(pattern, self.gone)

    def brings(self, *passages: bytes) -> bool:
        """Would the touched lines have one of these, each of which lies within a line?"""
        if len(self.come) < LARGE:
            return any(map(self.come.__contains__, passages))
        return any(each in part for part in whole_lines(self.come) for each in passages)


def _matches(pattern: re.Pattern[bytes], text: bytes) -> int:
    return sum(len(pattern.findall(part)) for part in whole_lines(text))
