"""Printing. Names and texts from a ward are never read as markup or as escape codes."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any

import typer
from pydantic import BaseModel
from rich.console import Console
from rich.table import Table
from rich.text import Text

from wardfs.text import visible

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Cell = str | tuple[str, str]  # text, or text and style

TIERS = ("protected", "reviewed", "logged", "free")
_TIER_STYLES = ("magenta", "yellow", "cyan", "dim")
_UNWRAPPED = 100_000


def console(*, stderr: bool = False) -> Console:
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else _UNWRAPPED
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def say(text: str = "", style: str = "") -> None:
    console().print(Text(visible(text, "\n"), style), soft_wrap=True)


def warn(text: str, style: str = "yellow") -> None:
    console(stderr=True).print(Text(visible(text, "\n"), style), soft_wrap=True)


def warnings(lines: Iterable[str]) -> None:
    for line in lines:
        warn(f"warning: {line}")


def failure(error: Exception) -> None:
    warn("\n".join([str(error), *getattr(error, "__notes__", ())]), "red")


def print_json(value: Any) -> None:
    print(json.dumps(value, default=BaseModel.model_dump, indent=2))


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    grid = Table(box=None, pad_edge=False, header_style="bold dim", show_header=any(headers))
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        cells = ((cell, "") if isinstance(cell, str) else cell for cell in row)
        grid.add_row(*(Text(visible(text), style) for text, style in cells))
    target = console()
    with target.capture() as captured:
        target.print(grid)
    print("\n".join(line.rstrip(" ") for line in captured.get().splitlines()))


def labelled(facts: Iterable[tuple[str, Cell]]) -> None:
    table(("", ""), (((name, "dim"), value) for name, value in facts))


def tier(number: int, keep: float | None = None) -> Cell:
    return TIERS[number] + ("" if keep is None else f", keep {keep:.0%}"), _TIER_STYLES[number]


def when(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}"


def by(writer: str, chain: Sequence[str]) -> str:
    program = chain[0].rpartition("[")[0] if chain and writer != "principal" else None
    return f"{writer} ({program})" if program else writer


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar, at a terminal, that shows once there is something to report and then goes."""
    from rich.progress import Progress

    bar = Progress(console=console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task = bar.add_task("", visible=False)

    def update(label: str, done: int, total: int) -> None:
        bar.update(task, description=label, completed=done, total=max(total, 1), visible=True)

    with bar:
        yield update
