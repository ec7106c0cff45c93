"""log."""

import itertools
import json
import os
import select
import sys
import time
from contextlib import suppress
from typing import Annotated, Any

import typer

from wardfs.cli import session, times
from wardfs.cli.arguments import AnyPath, AsJson
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.cli.versions import spelled
from wardfs.client import BadInput, Event, NoDaemon
from wardfs.client.ward import last_events
from wardfs.messages import history
from wardfs.text import counted, visible

HEADINGS = ("SEQ", "WHEN", "EVENT", "FILE", "BY", "NOTE")
_SCREENFUL = 40
_PAGE = 1000
_PAUSE = 300  # milliseconds between looks, for --follow
_MISSES = 3  # a daemon that is stopping does not answer for a moment
_STYLES = {"refused": "red", "held": "yellow", "fray": "bold red", "snap": "bold red"}


def _any_of(flag: str, metavar: str, summary: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{summary} May be repeated.")


Limit = Annotated[
    int | None, typer.Option("--limit", "-n", min=1, metavar="N", help="Only the last N events.")
]
Writers = Annotated[
    list[str] | None, _any_of("--writer", "NAME", "A writer, program, process or session.")
]
Kinds = Annotated[
    list[str] | None, _any_of("--event", "NAME", "Such as write, append, delete or fray.")
]
Decisions = Annotated[
    list[str] | None, _any_of("--decision", "NAME", "Such as permitted, held or refused.")
]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Such as '2h ago'.")]
Follow = Annotated[bool, typer.Option("--follow", "-f", help="Wait for new events.")]


def log(
    ctx: typer.Context,
    path: AnyPath = None,
    limit: Limit = None,
    writers: Writers = None,
    kinds: Kinds = None,
    decisions: Decisions = None,
    since: Since = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Such as yesterday.")] = None,
    grep: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Changes that add or drop a line with TEXT.")
    ] = None,
    follow: Follow = False,
    audit: Annotated[
        bool, typer.Option("--audit", help="Print Familiar Contract audit records, as JSON Lines.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show who changed what, and what was refused or held."""
    ward, now = session.chosen(ctx), time.time_ns()
    if grep is not None and not (grep.strip() and len(grep) <= 1000 and "\n" not in grep):
        raise BadInput("--grep takes a part of one line, of at most 1,000 characters.")
    head = _head(ward) if follow else None
    which = history.Log(
        path=None if path is None or ward.is_top(path) else ward.path(path),
        before=None if head is None else head + 1,
        limit=0,
        grep=grep,
        writers=writers or [],
        events=kinds or [],
        decisions=decisions or [],
        since=None if since is None else times.read(since, now).first,
        until=None if until is None else times.read(until, now, may_be_ahead=True).last,
    )
    is_plain = not (as_json or audit)
    is_cut = limit is None and is_plain and sys.stdout.isatty()
    events = last_events(ward.ask, which, _SCREENFUL if is_cut else limit)
    if is_plain:
        _say_times(which)
    if is_cut and len(events) == _SCREENFUL:
        say(f"The last {_SCREENFUL} events. `-n N` shows more.", "dim")
    if head is not None:
        _follow(ward, which, events, head, audit, as_json)
    elif audit:
        if left_out := len(events) - _print_records(ward, events):
            told = f"{counted(left_out, 'event')} left out, as no record type fits."
            output.warn(f"{told} `wardfs log --json` has them all.", "dim")
    elif as_json:
        output.print_json(events)
    elif events:
        saves = itertools.groupby(events, lambda e: (e.handle or e.seq, e.decision))
        rows = (row(list(save)) for _, save in saves)
        output.table(HEADINGS, rows)
    elif writers or kinds or decisions or since or until or grep:
        say("No event matches.")
    else:
        name = visible(which.path or "")
        say(f"Nothing is recorded for {name}. `wardfs explain` says if it would be.")


def _say_times(which: history.Log) -> None:
    ends = (("from", which.since), ("until", which.until))
    if said := [f"{word} {times.shown(moment)}" for word, moment in ends if moment is not None]:
        output.warn(f"Events {' '.join(said)}.", "dim")


def _head(ward: Session) -> int:
    return max((each.seq for each in ward.log(limit=1)), default=0)


def readers_leaving() -> "select.poll":
    """Wakes when the reader of a pipe leaves."""
    gone = select.poll()
    gone.register(os.dup(sys.stdout.fileno()), select.POLLERR)  # a failed write replaces it
    return gone


def _follow(
    ward: Session, which: history.Log, events: list[Event], seen: int, audit: bool, as_json: bool
) -> None:
    gone, misses = readers_leaving(), 0
    with suppress(KeyboardInterrupt):
        while True:
            try:
                _print_records(ward, events) if audit else _print_lines(events, as_json)
                events = []
                if gone.poll(_PAUSE):
                    return
                if (head := _head(ward)) > seen:
                    news = which.model_copy(update={"after": seen, "before": head + 1})
                    events, seen = last_events(ward.ask, news, None), head
                misses = 0
            except NoDaemon:
                if (misses := misses + 1) > _MISSES:
                    raise


def _print_lines(events: list[Event], as_json: bool) -> None:
    for event in events:
        if as_json:
            print(json.dumps(event.model_dump()))
        else:
            say_row(row([event]))


def say_row(said: tuple[output.Cell, ...]) -> None:
    """Print a row that has no table, in the style of its event."""
    cells = [(cell, "") if isinstance(cell, str) else cell for cell in said]
    say("  ".join(visible(text) for text, _ in cells if text), cells[-4][1])


def _print_records(ward: Session, events: list[Event]) -> int:
    printed = 0
    for start in range(0, len(events), _PAGE):
        page = [each.seq for each in events[start : start + _PAGE]]
        for record in ward.ask(history.AuditRecords(events=page)):
            print(json.dumps(record))
            printed += 1
    return printed


def row(save: list[Event]) -> tuple[output.Cell, ...]:
    """One row for all that one open file did."""
    first, last = save[0], save[-1]
    what = last.event if last.decision in (None, "permitted") else f"{last.event} {last.decision}"
    versions = "" if last.version is None else f"@{first.version}"
    if first.version != last.version:
        versions += f"..{last.version}"
    notes = [f"proposal {last.proposal}" if last.proposal else None, *_details(last), last.reason]
    return (
        (str(last.seq), "dim"),
        (output.when(last.time), "dim"),
        (
            what + (f" x{last.count:,}" if last.count > 1 else ""),
            _STYLES.get(last.decision or "") or _STYLES.get(last.event, ""),
        ),
        (last.path or "") + versions,
        output.by(last.writer, last.chain, last.script),
        ": ".join(filter(None, notes)),
    )


def _details(event: Event) -> list[str]:
    said = event.detail
    notes = [f"{k.replace('_', ' ')} {v}" for k, v in said.items() if k.startswith("moved")]
    if "deleted" in said and not notes:
        notes.append("deleted")
    if "symlink" in said:
        notes.append("a symlink")
    if "match" in said:
        notes += [f"process {event.process}"] if event.process else []
        notes += [f"session {event.session}"] if event.session else []
        notes.append(said["match"])
    if "flags" in said:
        notes.append(f"flagged {', '.join(said['flags'])}")
    if "refused_text" in said:
        notes.append(f"see `wardfs show --refused {event.seq}`")
    if "lease" in said:
        notes.append(f"lease {said['lease']}")
    if "mode" in said:
        notes.append(f"mode {str(said['mode']).removeprefix('0o')}")
    if event.event == "prune" and (spans := said.get("versions")):
        notes.append(", ".join(spelled("", span) for span in spans))
    return notes
