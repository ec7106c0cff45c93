"""digest."""

import shutil
import time
from itertools import groupby
from typing import Annotated

import typer
from rich.cells import cell_len, set_cell_size

from wardfs.cli import session, times
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.messages.digest import Digest, TakeDigest
from wardfs.operations.digest import sections
from wardfs.operations.digest.sections import Row, Section
from wardfs.text import argument, visible

_WITH_NO_TERMINAL = (120, 30)
_FEWEST_LINES, _MOST_LINES = 22, 40
_MOST_SECRETS = 3
_LONGEST_PATH = 36
_STYLES = {sections.WAITING: "bold yellow", sections.FLAGGED: "bold red"}

Since = Annotated[str, typer.Option(metavar="TIME", help="Go back to this time.")]


def digest(ctx: typer.Context, since: Since = "24h ago", as_json: AsJson = False) -> None:
    """Say on one screen what the agent learnt, changed and lost, and what waits for you."""
    moment = times.read(since, time.time_ns()).first
    found = Digest.model_validate(session.chosen(ctx).ask(TakeDigest(since=moment)))
    output.print_json(found) if as_json else _show(found, argument(since))


def _show(found: Digest, since: str) -> None:
    width, height = shutil.get_terminal_size(_WITH_NO_TERMINAL)
    made, rest = sections.sections(found), sections.also(found)
    ending = [f"Also: {rest}."] if rest else []
    if made or rest:
        ending.append(
            f"More: `wardfs diff --since {since}` has every line, and `wardfs log` all else."
        )
    for secret in found.secrets[:_MOST_SECRETS]:
        ending.append(visible(f"Revoke the secret in {secret.path}, and erase it: {secret.erase}"))
    if found.waiting:
        ending.append("To decide what waits, run `wardfs review`.")
    frame = 3 + len(made) + sum(-(-cell_len(line) // width) for line in ending)
    room = min(max(height - 2, _FEWEST_LINES), _MOST_LINES) - frame
    say(f"{visible(found.directory)}, since {output.when(found.since)[:-3]}\n", "bold")
    if not made:
        say("Nothing was learnt or lost, and nothing waits for you.", "green")
    for each in sections.shortened(made, room):
        _show_section(each, width)
    if ending:
        say("\n".join(["", *ending]), "dim")


def _show_section(section: Section, width: int) -> None:
    shown = f" ({len(section.rows)} shown)" if len(section.rows) < section.total else ""
    say(f"{section.title}: {section.summary}{shown}", _STYLES.get(section.title, "bold"))
    order = list(dict.fromkeys(row.path for row in section.rows))
    names = {path: _name(path) for path in order}
    column = max(map(cell_len, names.values()), default=0)
    rows = sorted(section.rows, key=lambda row: order.index(row.path))
    for path, same in groupby(rows, key=lambda row: row.path):
        for number, row in enumerate(same):
            name = set_cell_size("" if number else names[path], column)
            say(_cut(f"  {name}  {_words(row)}", width))


def _name(path: str) -> str:
    name = "(the ward)" if path == "." else visible(path)
    return name if len(name) <= _LONGEST_PATH else f"…{name[1 - _LONGEST_PATH :]}"


def _words(row: Row) -> str:
    return visible(": ".join(filter(None, (row.said, row.text))))


def _cut(line: str, width: int) -> str:
    return line if cell_len(line) <= width else f"{set_cell_size(line, width - 1)}…"
