"""Printing. Names and texts from a ward are never read as markup or as escape codes.

rich is loaded only where its styles can be seen: it is slow to load, and slow on long tables.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, TextIO

from wardfs.text import visible

if TYPE_CHECKING:
    from rich.console import Console

Cell = str | tuple[str, str]  # text, or text and style

TIERS = ("protected", "reviewed", "logged", "free")
_TIER_STYLES = ("magenta", "yellow", "cyan", "dim")
_UNWRAPPED = 100_000


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else _UNWRAPPED
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def _is_plain(stream: TextIO) -> bool:
    return not (stream.isatty() or "FORCE_COLOR" in os.environ or "TTY_COMPATIBLE" in os.environ)


def _print(text: str, style: str, *, stderr: bool) -> None:
    if _is_plain(stream := sys.stderr if stderr else sys.stdout):
        print(visible(text, "\n"), file=stream, flush=True)
    else:
        from rich.text import Text

        console(stderr=stderr).print(Text(visible(text, "\n"), style), soft_wrap=True)


def say(text: str = "", style: str = "") -> None:
    _print(text, style, stderr=False)


def warn(text: str, style: str = "yellow") -> None:
    _print(text, style, stderr=True)


def warnings(lines: Iterable[str]) -> None:
    for line in lines:
        warn(f"warning: {line}")


def failure(error: Exception) -> None:
    warn("\n".join([str(error), *getattr(error, "__notes__", ())]), "red")


def print_json(value: Any) -> None:
    print(json.dumps(value, default=lambda model: model.model_dump(), indent=2))


def report(as_json: bool, facts: object, words: str, style: str = "") -> None:
    """Print a command's result: the facts for --json, and else the words."""
    print_json(facts) if as_json else say(words, style)


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    styled = ([(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows)
    cells = [[(visible(text), style) for text, style in row] for row in styled]
    lines = (_plain_lines if _is_plain(sys.stdout) else _styled_lines)(headers, cells)
    print("\n".join(line.rstrip(" ") for line in lines))


def _plain_lines(headers: Sequence[str], cells: list[list[tuple[str, str]]]) -> list[str]:
    rows = [[text for text, _ in row] for row in cells]
    if any(headers):
        rows.insert(0, list(headers))
    widths = [max(map(_width, column)) for column in zip_longest(*rows, fillvalue="")]
    return [
        "  ".join(text + " " * (widths[at] - _width(text)) for at, text in enumerate(row))
        for row in rows
    ]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _styled_lines(headers: Sequence[str], cells: list[list[tuple[str, str]]]) -> list[str]:
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style="bold dim", show_header=any(headers))
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in cells:
        grid.add_row(*(Text(text, style) for text, style in row))
    target = console()
    with target.capture() as captured:
        target.print(grid)
    return captured.get().splitlines()


def labelled(facts: Iterable[tuple[str, Cell]]) -> None:
    table(("", ""), (((name, "dim"), value) for name, value in facts))


def tier(number: int, keep: float | None = None) -> Cell:
    return TIERS[number] + ("" if keep is None else f", keep {keep:.0%}"), _TIER_STYLES[number]


def when(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}"


def by(writer: str, chain: Sequence[str], script: str | None = None) -> str:
    program = chain[0].rpartition("[")[0] if chain and writer != "principal" else None
    if program and script and (name := script.rpartition("/")[2]) != program:
        program += f" {name}"
    return f"{writer} ({program})" if program else writer


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Show a bar, at a terminal, that comes once there is something to report and then goes."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.progress import Progress

    bar = Progress(console=console(stderr=True), transient=True)
    task = bar.add_task("", visible=False)

    def update(label: str, done: int, total: int) -> None:
        bar.update(task, description=label, completed=done, total=max(total, 1), visible=True)

    with bar:
        yield update


def made_key(file: object) -> None:
    warn(f"Made your key, {file}", "dim")
