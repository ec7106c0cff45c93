"""Differences, for a person who is about to approve them: nothing in them may be invisible."""

from collections.abc import Iterator
from itertools import groupby, islice

from wardfs import diff, paths
from wardfs.cli.render import output
from wardfs.client import ProposedFile
from wardfs.text import size, visible

_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_AT_ONCE = 1000  # lines


def show(edit: ProposedFile) -> None:
    from rich.text import Text

    console = output.console()
    lines = ((visible(line, "\t") + "\n", style) for line, style in _lines(edit))
    while batch := list(islice(lines, _AT_ONCE)):
        if console.is_terminal:
            console.print(Text.assemble(*batch), soft_wrap=True, end="")
        else:
            print("".join(line for line, _ in batch), end="", flush=True)


def unified(old: bytes, new: bytes) -> Iterator[str]:
    """The lines of `diff -u`, after its two names."""
    stretches = diff.stretches(old, new)
    for is_skipped, group in groupby(stretches, lambda each: each.kind == "skipped"):
        if is_skipped:
            continue
        shown = list(group)
        gone = _range(shown[0].start, sum(diff.line_count(each.old) for each in shown))
        come = _range(shown[0].first, sum(diff.line_count(each.new) for each in shown))
        yield f"@@ -{gone} +{come} @@\n"
        for each in shown:
            if each.kind == "context":
                yield from _signed(" ", each.old)
            else:
                yield from _signed("-", each.old)
                yield from _signed("+", each.new)


def _lines(edit: ProposedFile) -> Iterator[tuple[str, str]]:
    yield f"--- {'(no file)' if edit.before is None else edit.path}", "bold"
    yield f"+++ {'(deleted)' if edit.after is None else edit.path}", "bold"
    if (
        edit.mode is not None
        and not edit.is_link
        and (edit.before is not None or edit.mode & 0o111)
    ):
        yield f"mode {edit.mode:o}", "bold"
    # No line of a text can pass for one of these, since each of those starts with a sign.
    if edit.was_link:
        yield f"was a symlink to {paths.decode(edit.before or b'')}", "bold red"
    if edit.is_link:
        yield f"becomes a symlink to {paths.decode(edit.after or b'')}", "bold yellow"
    before = b"" if edit.was_link else edit.before or b""
    after = b"" if edit.is_link else edit.after or b""
    if b"\0" in before or b"\0" in after:
        yield f"It has NUL bytes: {size(len(before))} before, {size(len(after))} after.", "yellow"
    # Line ends are shown only where they are what differs.
    is_windows = all(t.count(b"\r\n") == t.count(b"\n") for t in (before, after))
    for line in unified(before, after):
        bare = line.removesuffix("\n")
        yield bare.removesuffix("\r") if is_windows else bare, _STYLES.get(line[0], "")
        if bare == line:
            yield "\\ No newline at end of file", "dim"


def _range(before: int, count: int) -> str:
    if count == 1:
        return str(before + 1)
    return f"{before + 1 if count else before},{count}"


def _signed(sign: str, text: bytes) -> Iterator[str]:
    return (sign + line.decode("utf-8", "surrogateescape") for line in diff.lines_of(text))
