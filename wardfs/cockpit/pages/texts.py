"""A file's whole text, with who wrote each line, and the owner's own changes to it."""

from codecs import BOM_UTF8
from itertools import groupby
from typing import NamedTuple

from markupsafe import escape

from wardfs import diff, paths
from wardfs.cockpit import diffs, drafts
from wardfs.cockpit.pages.history import changed_since, newest, text_of
from wardfs.cockpit.pages.history import life as life_page
from wardfs.cockpit.visit import Page, Redirect, Visit, last_page
from wardfs.errors import BadInput, Refused
from wardfs.messages import history, provenance, requests
from wardfs.messages.provenance import Origin
from wardfs.text import argument, counted, folded, visible

_LINES = 500
_LONGEST_LINE = 4000  # characters that are shown


class Line(NamedTuple):
    number: int
    text: str
    is_cut: bool
    is_found: bool


class Passage(NamedTuple):
    """Lines in a row that one change wrote."""

    origin: Origin | None
    lines: list[Line]


def with_blame(visit: Visit) -> Page:
    path = visit.text("path")
    life = newest(visit, path)
    if not life.latest:
        return life_page(visit)  # which says what would make it
    content = visit.get(history.Content, history.Show(path=path, version=life.latest))
    is_binary = diffs.is_binary(content.data)
    texts = [] if is_binary else [_bare(line) for line in diff.lines_of(content.data)]
    wanted = folded(visit.words)
    found = [n for n, text in enumerate(texts) if wanted in folded(text)] if wanted else []
    skip = visit.number("skip", found[0] // _LINES * _LINES if found else 0)
    skip = last_page(skip, len(texts), _LINES)
    may_blame = bool(texts) and visit.may_read_history()
    origins, no_blame = _origins(visit, path, texts) if may_blame else ({}, None)
    lines, marked = [], set(found)
    for n, text in enumerate(texts[skip : skip + _LINES], skip):
        lines.append(Line(n + 1, text[:_LONGEST_LINE], len(text) > _LONGEST_LINE, n in marked))
    passages = groupby(lines, lambda line: origins.get(line.number))
    values = {
        "path": path,
        "life": life,
        "passages": [Passage(origin, list(same)) for origin, same in passages],
        "is_binary": is_binary,
        "found": found,
        "no_blame": no_blame,
        "skip": skip,
        "step": _LINES,
        "total": len(texts),
        "unfinished": bool(texts) and not may_blame,
        "shown": {"path": path, "version": life.latest},
    }
    return Page("text", values)


def editor(visit: Visit) -> Page:
    path = visit.text("path")
    content = visit.get(history.Content, history.Show(path=path))
    values = {
        "path": path,
        "life": newest(visit, path),
        # Not `visible`: the box must give back what it was given.
        "draft": escape(_opened(path, content.data)),
        "shown": {"path": path, "version": content.version},
    }
    return Page("edit", values)


def save(visit: Visit) -> Redirect:
    path = visit.text("path")
    shown = text_of(visit, path, visit.number("version"))
    _opened(path, shown)
    warnings = _put(visit, path, shown, drafts.saved(visit.text("text"), shown))
    return Redirect(f"Saved {visible(path)}.", visit.url("text", path=path), warnings)


def remove_lines(visit: Visit) -> Redirect:
    path, unwanted = visit.text("path"), set(visit.numbers("line"))
    shown = text_of(visit, path, visit.number("version"))
    mark = BOM_UTF8 if shown.startswith(BOM_UTF8) else b""
    lines = list(diff.lines_of(shown.removeprefix(mark)))
    kept = [line for number, line in enumerate(lines, 1) if number not in unwanted]
    if len(kept) == len(lines):
        raise BadInput("Tick the lines to remove first.")
    warnings = _put(visit, path, shown, mark + b"".join(kept))
    said = f"Removed {counted(len(lines) - len(kept), 'line')}. The old version stays in History."
    return Redirect(said, visit.url("text", path=path, skip=visit.text("skip")), warnings)


def _put(visit: Visit, path: str, shown: bytes, data: bytes) -> list[str]:
    """Write `data` in place of the text that was shown, keeping what was appended since."""
    now = visit.get(history.Content, history.Show(path=path))
    if not now.data.startswith(shown):
        raise changed_since(path)
    data = diff.with_appended(data, shown, now.data[len(shown) :])
    return visit.order(requests.Put(path=path, data=data, base=now.hash))


def _opened(path: str, data: bytes) -> str:
    if (text := drafts.opened(data)) is None:
        raise BadInput(
            f"{visible(path)} cannot be edited here: the page takes 1 MiB of UTF-8, with LF or "
            f"CRLF line ends. In a terminal, run wardfs edit {argument(path)}"
        )
    return text


def _bare(line: bytes) -> str:
    return paths.decode(line.removesuffix(b"\n").removesuffix(b"\r"))


def _origins(visit: Visit, path: str, texts: list[str]) -> tuple[dict[int, Origin], str | None]:
    """Who wrote each line, by its number, or else why that cannot be told."""
    try:
        blame = visit.ask(provenance.Blame(path=path))
    except (BadInput, Refused) as error:
        return {}, str(error)
    # The file may have changed between the two requests.
    pairs = enumerate(zip(texts, blame["lines"], strict=False), 1)
    return {n: blame["origins"][at] for n, (text, (same, at)) in pairs if text == same}, None
