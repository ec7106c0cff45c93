"""Changes a few values of a JSON or JSON5 text, and leaves its comments and layout as they are.

pyjson5 reads the values. No library keeps the text round them, so this finds where each stands.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pyjson5

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[][{},:]|[^][{},:\s/]+)""",
    re.DOTALL,
)


@dataclass(slots=True)
class _Span:
    start: int  # of its key, if it has one
    opens: int
    end: int
    key: str | None = None
    comma: int | None = None  # the one that follows it
    inner: list["_Span"] = field(default_factory=list)


def read(text: str) -> Any:
    """Parse JSON or JSON5. Raises ValueError."""
    try:
        return pyjson5.decode(text) if text.strip() else {}
    except pyjson5.Json5Exception as error:
        raise ValueError(error.message) from error


def changed(text: str, wanted: Any) -> str:
    """Edit the text, one splice at a time, until it says what is wanted."""
    end = "\r\n" if "\r\n" in text else "\n"
    text = text if text.strip() else "{}" + end
    step = (found[1] if (found := re.search(r"\n([ \t]+)\S", text)) else None) or "  "
    while (now := read(text)) != wanted:
        tokens = (each for each in _TOKEN.finditer(text) if each[1])
        text = _Splicer(text, step, end).towards(_span(next(tokens), tokens), now, wanted)
    return text


def _span(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Span:
    span = _Span(first.start(), first.start(), first.end())
    for token in tokens if first[0] in "[{" else ():
        if token[0] in "]}":
            span.end = token.end()
            break
        if token[0] == ",":
            span.inner[-1].comma = token.start()
        elif first[0] == "[":
            span.inner.append(_span(token, tokens))
        else:
            _, value = next(tokens), _span(next(tokens), tokens)
            value.start, value.key = token.start(), next(iter(read(f"{{{token[0]}:0}}")))
            span.inner.append(value)
    return span


@dataclass(frozen=True, slots=True)
class _Splicer:
    text: str
    step: str
    end: str

    def towards(self, span: _Span, now: Any, wanted: Any) -> str:
        if isinstance(now, dict) and isinstance(wanted, dict):
            last = {each.key: each for each in span.inner}
            for key in now:
                if key not in wanted:
                    return self._without(span, last[key])
                if now[key] != wanted[key]:
                    return self.towards(last[key], now[key], wanted[key])
            key = next(key for key in wanted if key not in now)
            return self._with(span, f"{json.dumps(key)}: ", wanted[key])
        if isinstance(now, list) and isinstance(wanted, list):
            for place, item in enumerate(now):
                if wanted[place : place + 1] != [item]:
                    return self._without(span, span.inner[place])
            return self._with(span, "", wanted[len(now)])
        return self.text[: span.opens] + self._shown(wanted, span.start) + self.text[span.end :]

    def _with(self, span: _Span, label: str, value: Any) -> str:
        text, last = self.text, span.inner[-1] if span.inner else None
        place = len(text[: span.end - 1].rstrip())
        indent = self._indent(span.start)
        item = f"{label}{self._shown(value, span.start, self.step)}"
        new, rest = f"{self.end}{indent}{self.step}{item}", text[place:]
        if last is None:
            closing = "" if "\n" in text[place : span.end] else f"{self.end}{indent}"
            return text[:place] + new + closing + rest
        if last.comma is not None:
            return text[:place] + new + "," + rest
        return text[: last.end] + "," + text[last.end : place] + new + rest

    def _without(self, span: _Span, gone: _Span) -> str:
        text, place = self.text, span.inner.index(gone)
        head = text[: gone.start].rstrip()
        rest = text[gone.end :] if gone.comma is None else text[gone.comma + 1 :]
        if "//" in head.rpartition("\n")[2] and not re.match(r"[ \t]*\r?\n", rest):
            head = text[: gone.start]  # or a comment would swallow what follows
        if gone.comma is None and place:
            comma = span.inner[place - 1].comma or 0
            return head[:comma] + head[comma + 1 :] + rest
        is_emptied = len(head) == span.opens + 1 and rest.lstrip()[0] in "]}"
        return head + (rest.lstrip() if is_emptied else rest)

    def _indent(self, place: int) -> str:
        line = self.text[self.text.rfind("\n", 0, place) + 1 : place]
        return line[: len(line) - len(line.lstrip())]

    def _shown(self, value: Any, place: int, deeper: str = "") -> str:
        text = json.dumps(value, indent=self.step)
        return text.replace("\n", f"{self.end}{self._indent(place)}{deeper}")
