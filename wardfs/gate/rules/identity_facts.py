"""Reads what a familiar's files say about who it is."""

import re
from collections.abc import Iterator

from coven_threads.identity import Fact

IDENTITY_FILES = ("SOUL.md", "IDENTITY.md")

Claim = tuple[Fact, str]

_FACTS = "|".join(fact.value for fact in Fact)
_LONGEST_LINE = 1000
_HEADING = re.compile(r"#{1,6}[ \t]+(.*)")
_I_AM = re.compile(r"[*_]*(?i:I am) +[*_]*([^,;:(!|\u2013\u2014]*)")
_DECLARED = re.compile(rf"[-*> \t`]*familiar\.({_FACTS}) *(?:==|=|:)(.*)", re.IGNORECASE)
_FIELD = re.compile(rf"[-*_> \t]*({_FACTS})[*_]* *:(.*)", re.IGNORECASE)
_PURPOSE = re.compile(r"[*_]*(?:my )?purpose\b", re.IGNORECASE)
_CUES = re.compile(rb"(?i)i am |familiar\.")


def stated(text: str) -> Iterator[Claim]:
    """What counts in any file: a heading `I am Name`, or a line `familiar.name: Name`."""
    for line in _lines(text):
        if declared := _DECLARED.match(line):
            yield from _claim(declared[1], declared[2])
        elif (heading := _HEADING.match(line)) and (i_am := _I_AM.match(heading[1])):
            name = _name(i_am[1].partition(" - ")[0])
            words = name.split()
            if 0 < len(words) <= 3 and words[0] != "Not" and not any(w[0].islower() for w in words):
                yield Fact.NAME, name


def may_state(data: bytes) -> bool:
    return _CUES.search(data) is not None


def described(text: str) -> Iterator[Claim]:
    """What counts in the identity files besides: `Name: Wren`, and words on its purpose."""
    yield from stated(text)
    in_purpose = False
    for line in _lines(text):
        if heading := _HEADING.match(line):
            in_purpose = _PURPOSE.match(heading[1]) is not None
        elif field := _FIELD.match(line):
            yield from _claim(field[1], field[2])
        elif in_purpose or "my purpose" in line.lower():
            yield from _claim(Fact.PURPOSE.value, line)


def _lines(text: str) -> Iterator[str]:
    return (line.strip()[:_LONGEST_LINE] for line in text.splitlines())


def _claim(name: str, said: str) -> Iterator[Claim]:
    fact, value = Fact(name.lower()), said.strip(" \t*_`'\"")
    if value and not value.startswith("("):  # a template's hint
        yield fact, _name(value) if fact is Fact.NAME else value


def _name(said: str) -> str:
    """A name, without the full stop, emphasis or emoji after it."""
    end = next((n for n in range(len(said), 0, -1) if said[n - 1].isalnum()), 0)
    return said[:end]
