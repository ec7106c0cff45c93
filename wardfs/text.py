"""Putting names and amounts into messages that people and models read."""

import shlex
import unicodedata
from collections.abc import Iterable

_DISGUISES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_JOINERS = "\u200c\u200d"  # needed by Persian, Indic scripts and emoji

Bytes = bytes | bytearray


def visible(text: str, keep: str = "") -> str:
    """Spell out control characters and direction marks, so that text stays text."""
    if text.isprintable():
        return text
    return "".join(
        _spelled(char)
        if unicodedata.category(char) in _DISGUISES and char not in keep + _JOINERS
        else char
        for char in text
    )


def _spelled(char: str) -> str:
    if "\udc80" <= char <= "\udcff":
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode()


def folded(text: str) -> str:
    """For searching: one letter case, and one spelling of each accented letter."""
    return unicodedata.normalize("NFKC", text).casefold()


def argument(path: str) -> str:
    """A path as it must be typed in a suggested command."""
    return shlex.quote(visible("./" + path if path.startswith("-") else path))


def some(names: list[str]) -> str:
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return ", ".join(map(visible, names[:10])) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(number: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if number < 1024:
            return f"{round(number, 1):g} {unit}"
        number /= 1024
    return f"{round(number, 1):g} GiB"


def after_reading(sources: Iterable[str]) -> str:
    return f"written after reading {', '.join(map(visible, sources))}"
