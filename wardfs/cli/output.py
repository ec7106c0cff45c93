"""What commands report with: `--json`, progress bars, and all of `printing`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from wardfs.cli.printing import TIERS as TIERS
from wardfs.cli.printing import Cell as Cell
from wardfs.cli.printing import by as by
from wardfs.cli.printing import console as console
from wardfs.cli.printing import failure as failure
from wardfs.cli.printing import labelled as labelled
from wardfs.cli.printing import print_json as print_json
from wardfs.cli.printing import say as say
from wardfs.cli.printing import table as table
from wardfs.cli.printing import tier as tier
from wardfs.cli.printing import warn as warn
from wardfs.cli.printing import warnings as warnings
from wardfs.cli.printing import when as when

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar, at a terminal, that shows once there is something to report and then goes."""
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
