"""log, show."""

import itertools
import re
import sys
from typing import Annotated

import typer

from wardfs import paths
from wardfs.cli import output, session
from wardfs.cli.arguments import AnyPath, FilePath
from wardfs.cli.output import AsJson, say
from wardfs.client import Event, Verification
from wardfs.messages import history
from wardfs.text import counted, visible

_SCREENFUL = 40
_STYLES = {"refused": "red", "held": "yellow", "fray": "bold red", "snap": "bold red"}

Limit = Annotated[
    int | None,
    typer.Option("--limit", "-n", min=1, metavar="N", help="Only the last N events."),
]


def log(
    ctx: typer.Context, path: AnyPath = None, limit: Limit = None, as_json: AsJson = False
) -> None:
    """Show who changed what, and what was refused or held."""
    ward = session.chosen(ctx)
    is_cut = limit is None and not as_json and sys.stdout.isatty()
    which = None if path is None or ward.is_top(path) else ward.path(path)
    events = ward.log(which, limit=_SCREENFUL if is_cut else limit)
    if as_json:
        output.print_json(events)
    elif not events:
        say(
            f"Nothing is recorded for {visible(which or '')}. `wardfs explain` says if it would be."
        )
    else:
        if is_cut and len(events) == _SCREENFUL:
            say(f"The last {_SCREENFUL} events. `-n N` shows more.", "dim")
        saves = itertools.groupby(events, lambda e: (e.handle or e.seq, e.decision))
        rows = (_row(list(save)) for _, save in saves)
        output.table(("SEQ", "WHEN", "EVENT", "FILE", "BY", "NOTE"), rows)


def show(ctx: typer.Context, path: FilePath, as_json: AsJson = False) -> None:
    """Print a guarded file as committed. PATH@N is its version N."""
    ward = session.chosen(ctx)
    numbered = re.fullmatch(r"(.+)@([0-9]{1,18})", path, re.DOTALL)
    if numbered and not ward.explain(ward.path(path)).exists:
        content = ward.content(ward.path(numbered[1]), int(numbered[2]))
    else:
        content = ward.content(ward.path(path))
    if as_json:
        text = content.data.decode(errors="replace")
        output.print_json({**content.model_dump(), "text": text})
    elif sys.stdout.isatty():
        print(visible(paths.decode(content.data).replace("\r\n", "\n"), "\n\t"), end="")
    else:
        sys.stdout.buffer.write(content.data)


def verify(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Check every guarded file, all history and the whole ledger."""
    ward = session.chosen(ctx)
    with output.progress() as update:
        answer = ward.ask(history.Verify(), lambda done, total: update("Verifying", done, total))
    found = Verification.model_validate(answer)
    checked = (
        f"{counted(found.surfaces, 'guarded file')}, {counted(found.versions, 'version')} "
        f"and {counted(found.events, 'event')}"
    )
    if as_json:
        output.print_json(found)
    elif found.ok:
        say(f"All is intact: {checked}.", "green")
    else:
        for problem in found.problems:
            say(visible(problem), "red")
        say(f"\n{counted(len(found.problems), 'problem')} in {checked}.")
        say("`wardfs status` says how to mend a file. Damaged history needs a backup.")
    raise typer.Exit(0 if found.ok else 1)


def _row(save: list[Event]) -> tuple[output.Cell, ...]:
    """All that one open file did is one row."""
    first, last = save[0], save[-1]
    what = last.event if last.decision in (None, "permitted") else f"{last.event} {last.decision}"
    versions = "" if last.version is None else f"@{first.version}"
    if first.version != last.version:
        versions += f"..{last.version}"
    moved = [f"{k.replace('_', ' ')} {v}" for k, v in last.detail.items() if k.startswith("moved")]
    notes = [f"proposal {last.proposal}" if last.proposal else None, *moved, last.reason]
    return (
        (str(last.seq), "dim"),
        (output.when(last.time), "dim"),
        (
            what + (f" x{last.count:,}" if last.count > 1 else ""),
            _STYLES.get(last.decision or "") or _STYLES.get(last.event, ""),
        ),
        (last.path or "") + versions,
        output.by(last.writer, last.chain),
        ": ".join(filter(None, notes)),
    )


COMMANDS = (log, show, verify)
