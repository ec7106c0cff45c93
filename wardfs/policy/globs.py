"""The glob grammar: text to patterns, each a tuple of path segments with no braces left."""

import re
from dataclasses import dataclass
from enum import Enum

import bracex

_LONGEST_GLOB = 1024
_MOST_SLASHES = 32
_MOST_BRACES = 8
_MOST_ALTERNATIVES = 256
_MOST_STARS = 8

_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[[!^]?+\]?+[^\]]*+\]", re.DOTALL)


class BadGlob(ValueError):
    """A glob that cannot be used. The message continues a sentence that starts with it."""


class Span(Enum):
    FOLDERS = "**"


@dataclass(frozen=True, slots=True)
class Wild:
    """One name, with `*`, `?` or a class in it."""

    glob: str


Segment = str | Wild | Span
Pattern = tuple[Segment, ...]

ANY_NAME = Wild("*")
CONTENTS: Pattern = (Span.FOLDERS, ANY_NAME)


def contract_glob(path: str) -> str:
    """A dialect A path as a glob, read as the coven daemon's converter reads it."""
    glob = path.replace("\\", "/").removeprefix("./") or "./"
    return glob + "*" if glob.endswith("/*") else glob


def example(pattern: Pattern) -> str:
    """A path that it matches, unless it has a negated class."""
    names = (_name_like(each.glob) if isinstance(each, Wild) else each for each in pattern)
    return "/".join(name for name in names if isinstance(name, str))


def _name_like(glob: str) -> str:
    return (
        _ESCAPE_OR_CLASS.sub(lambda found: found[0][1], glob).replace("*", "NAME").replace("?", "X")
    )


def expand(glob: str) -> list[Pattern]:
    if len(glob) > _LONGEST_GLOB:
        raise BadGlob(f"is longer than {_LONGEST_GLOB} characters; shorten it")
    if glob.count("/") > _MOST_SLASHES:
        raise BadGlob(f"has more than {_MOST_SLASHES} slashes; use ** for the folders between")
    # An absolute glob matches nothing: read as relative, "/" on tier 3 would free the ward.
    return [_pattern(text) for text in _alternatives(glob) if not text.startswith("/")]


def _alternatives(glob: str) -> list[str]:
    if "{" not in glob:
        return [glob]
    if glob.count("{") > _MOST_BRACES:
        raise BadGlob(f"has more than {_MOST_BRACES} pairs of braces; split it into several rules")
    try:
        return list(bracex.expand(glob, keep_escapes=True, limit=_MOST_ALTERNATIVES))
    except bracex.ExpansionLimitException:
        raise BadGlob(
            f"has more than {_MOST_ALTERNATIVES} alternatives; use * or split it into several rules"
        ) from None


def _pattern(text: str) -> Pattern:
    segments = [_segment(name) for name in text.split("/") if name not in ("", ".")]
    if text.endswith("/") and Span.FOLDERS not in segments[-1:]:
        segments.append(Span.FOLDERS)
    # A final `**` means the contents of a folder and not the folder: one name at least.
    if Span.FOLDERS in segments[-1:]:
        segments.append(ANY_NAME)
    return tuple(segments)


def _segment(name: str) -> Segment:
    if name == Span.FOLDERS.value:
        return Span.FOLDERS
    bare = _ESCAPE_OR_CLASS.sub(lambda found: "?" if found[0][0] == "[" else "", name)
    if "\\" in bare:
        raise BadGlob("ends a name with a backslash; separate folders with /")
    if "[" in bare:
        raise BadGlob("has a [ that is never closed; close it, or write [[] for the character")
    if "{" in bare or "}" in bare:
        raise BadGlob("has a brace that is no part of an {a,b}; complete it, or escape it")
    if bare.count("*") > _MOST_STARS:
        raise BadGlob(f"has more than {_MOST_STARS} stars in one name; simplify it")
    return Wild(name) if "*" in bare or "?" in bare else _ESCAPE.sub(r"\1", name)
