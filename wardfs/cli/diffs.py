"""Differences, for a person who is about to approve them: nothing in them may be invisible."""

import difflib
from collections.abc import Iterator

from wardfs.cli import output
from wardfs.client import ProposedFile
from wardfs.client.comparing import MOST_COMPARED, shared_ends
from wardfs.text import size, visible

_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_CONTEXT = 3


def show(edit: ProposedFile) -> None:
    from rich.text import Text

    text = Text()
    for line, style in _lines(edit):
        text.append(visible(line, "\t") + "\n", style)
    output.console().print(text, soft_wrap=True, end="")


def _lines(edit: ProposedFile) -> Iterator[tuple[str, str]]:
    yield f"--- {'(no file)' if edit.before is None else edit.path}", "bold"
    yield f"+++ {'(deleted)' if edit.after is None else edit.path}", "bold"
    if edit.mode is not None and (edit.before is not None or edit.mode & 0o111):
        yield f"mode {edit.mode:o}", "bold"
    before, after = edit.before or b"", edit.after or b""
    if b"\0" in before or b"\0" in after:
        yield f"It has NUL bytes: {size(len(before))} before, {size(len(after))} after.", "yellow"
    # Line ends are shown only where they are what differs.
    is_windows = all(t.count(b"\r\n") == t.count(b"\n") for t in (before, after))
    for line in _unified(_split(before), _split(after)):
        bare = line.removesuffix("\n")
        yield bare.removesuffix("\r") if is_windows else bare, _STYLES.get(line[0], "")
        if bare == line:
            yield "\\ No newline at end of file", "dim"


def _split(data: bytes) -> list[str]:
    *whole, rest = data.decode("utf-8", "surrogateescape").split("\n")
    return [f"{line}\n" for line in whole] + [rest] * bool(rest)


def _unified(old: list[str], new: list[str]) -> Iterator[str]:
    if max(len(old), len(new)) <= MOST_COMPARED:
        yield from list(difflib.unified_diff(old, new, n=_CONTEXT))[2:]
        return
    head, tail = shared_ends(old, new)
    gone, come = old[head : len(old) - tail], new[head : len(new) - tail]
    yield f"@@ -{head + 1},{len(gone)} +{head + 1},{len(come)} @@\n"
    yield from (f"-{line}" for line in gone)
    yield from (f"+{line}" for line in come)
