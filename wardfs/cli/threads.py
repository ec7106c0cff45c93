"""`coven-threads`."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import typer

import coven_threads as core
from wardfs import home
from wardfs.cli import running, weave_checks
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.errors import BadInput, WardError
from wardfs.messages import requests
from wardfs.text import visible

app = running.new_app("Look into the threads that guard an agent's files.")

ThreadId = Annotated[
    str, typer.Argument(metavar="THREAD-ID", help="As `wardfs status --json` lists it.")
]
WeaveFile = Annotated[
    Path | None, typer.Option("--weave", metavar="FILE", help="Read a .weave file, not a ward.")
]


@app.callback()
def _options(
    directory: Annotated[
        str | None, typer.Option("-C", metavar="DIR", help="Look only in the ward that holds DIR.")
    ] = None,
) -> None:
    """`inspect` reads -C from the context."""


app.command()(weave_checks.verify)
app.command()(weave_checks.validate)


@app.command()
def inspect(
    ctx: typer.Context, thread_id: ThreadId, weave: WeaveFile = None, as_json: AsJson = False
) -> None:
    """Print a thread's tension and strands."""
    try:
        wanted = UUID(thread_id)
    except ValueError:
        raise BadInput(
            f"{visible(thread_id)} is not a thread's id. `wardfs status --json` lists them."
        ) from None
    directory = ctx.find_root().params["directory"]
    thread, message = (_in_file(weave, wanted), None) if weave else _in_wards(directory, wanted)
    if as_json:
        output.print_json(core.to_json(thread))
        return
    facts = [
        ("Thread", str(thread.id)),
        ("Surface", thread.surface),
        ("Writer", thread.writer),
        ("Channels", ", ".join(channel.value for channel in thread.holds_under)),
        ("Tension", _tension(thread.tension)),
    ]
    output.labelled(facts)
    if message:
        say(visible(message), "red")
    say()
    blamed = thread.tension.strand if isinstance(thread.tension, core.Frayed) else None
    rows = (
        (type(s).__name__, _evidence(s), ("frayed" if s.id == blamed else "", "red"))
        for s in thread.strands
    )
    output.table(("STRAND", "EVIDENCE", ""), rows)


def _in_wards(directory: str | None, wanted: UUID) -> tuple[core.Thread, str | None]:
    for record in [home.find(directory)] if directory else home.survey()[0]:
        try:
            found = Session(record).ask(requests.Thread(id=str(wanted)))
        except WardError as error:
            if directory:
                raise
            output.warn(str(error))
            continue
        if found:
            return core.thread_from_json(found["thread"]), found["message"]
    raise BadInput(f"No ward has the thread {wanted}. `wardfs status --json` lists those it has.")


def _in_file(file: Path, wanted: UUID) -> core.Thread:
    for thread in weave_checks.load(file).weave.threads:
        if thread.id == wanted:
            return thread
    raise BadInput(
        f"{visible(str(file))} has no thread {wanted}. Its ids are under record.threads."
    )


def _tension(tension: core.Tension) -> output.Cell:
    if isinstance(tension, core.Holds):
        return "Holds", "green"
    kind = type(tension).__name__
    said: Any = core.to_json(tension)
    reason = said[kind]["reason"]
    told = reason if isinstance(reason, str) else json.dumps(reason, ensure_ascii=False)
    return f"{kind} on channel {tension.channel.value}: {told}", "bold red"


def _evidence(strand: core.Strand) -> str:
    match strand:
        case core.ContentHash():
            return f"{strand.algorithm.value} {strand.value.hex()}"
        case core.Signature():
            return f"{strand.kind.value} by {strand.key_id}"
        case core.ManifestEntry():
            return strand.entry_hash.hex()
        case core.AuditTrail():
            return f"{strand.event_log_ref}, since {_day(strand.first_seen)}"
        case core.SerializationMarker():
            return f"format {strand.format_version}, contract {strand.contract_hash.hex()[:16]}"


def _day(moment: core.Time) -> str:
    try:
        return f"{datetime.fromtimestamp(moment.ns // 10**9, UTC):%Y-%m-%d %H:%M:%S} UTC"
    except (ValueError, OverflowError):
        return "a time before year 1"


def main() -> None:
    running.run(app)
