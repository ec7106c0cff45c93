"""Memory that is in the file, but past the point at which its harness stops reading."""

from wardfs.gate.rules import names
from wardfs.gate.rules.screens.changed import Changed
from wardfs.meanwhile import whole_lines
from wardfs.policy.rules import Cap
from wardfs.text import Bytes

_PADDING = 1000  # blank lines
_LONGEST_LINE = 1000  # bytes, on average. A file that is larger than that is past its cap


def pushed_out(changed: Changed) -> str | None:
    cap = changed.cap
    if cap and changed.size > len(changed.before) and changed.come.strip():
        # What is capped in lines is read from the top, so each later addition is lost as well.
        was_whole = not _exceeds(changed.before, b"", cap)
        parts = (changed.before, changed.written) if changed.is_append else (changed.written, b"")
        if (was_whole or cap.unit == "lines") and _exceeds(*parts, cap):
            return f"puts text past the {cap.most:,} {cap.unit} of it that {cap.harness} loads"
    if names.is_markdown(changed.path) and 0 < _paddings(changed.come) > _paddings(changed.gone):
        return f"adds over {_PADDING:,} blank lines, past which a harness may load nothing"
    return None


def _paddings(text: bytes) -> int:
    found = left_over = 0
    for part in whole_lines(text) if len(text) >= _PADDING else ():
        bare = b"\n" * left_over + part.translate(None, b" \t\r")
        found += bare.count(b"\n" * _PADDING)
        left_over = (len(bare) - len(bare.rstrip(b"\n"))) % _PADDING
    return found


def _exceeds(start: Bytes, rest: Bytes, cap: Cap) -> bool:
    size = len(start) + len(rest)
    widest = {"lines": _LONGEST_LINE, "characters": 4, "bytes": 1}[cap.unit]
    if size <= cap.most or size > widest * cap.most:
        return size > cap.most
    text = start + rest
    if cap.unit == "lines":
        return text.rstrip().count(b"\n") >= cap.most
    return len(text.decode(errors="replace")) > cap.most
