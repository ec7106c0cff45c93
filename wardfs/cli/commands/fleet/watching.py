"""fleet status, log and accept."""

import itertools
import json
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from wardfs.cli import times
from wardfs.cli.arguments import AsJson
from wardfs.cli.commands.fleet import needs
from wardfs.cli.commands.fleet.needs import SomeWards
from wardfs.cli.commands.history import log as ward_log
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.errors import NoDaemon
from wardfs.fleet import protocol
from wardfs.fleet.protocol import Standing
from wardfs.text import counted, visible

if TYPE_CHECKING:
    from wardfs.fleet.owner.log import FleetEvent, Reader

_SCREENFUL = 40
_MOST_EXPLAINED = 10
_PAUSE = 500  # milliseconds between looks, for --follow


def status(wards: SomeWards = None, as_json: AsJson = False) -> None:
    """List every ward of every host, with what needs attention first."""
    with needs.as_owner() as fleet:
        found = needs.chosen(fleet, wards)
    if as_json:
        output.print_json(list(map(_facts, found)))
    elif found:
        output.table(("HOST", "WARD", "HEALTH", "WAITING", "LAST SEEN"), map(_row, found))
        _explain(found, say)
        if waiting := sum(max(x.summary.to_decide - len(x.queued), 0) for x in found):
            say(f"\n{counted(waiting, 'proposal')} to decide. Run `wardfs fleet review`.")
    else:
        say("The fleet has no host yet. Add one with `wardfs fleet invite NAME`.")
    raise typer.Exit(0 if all(each.summary.healthy for each in found) else 1)


def _facts(each: Standing) -> dict[str, object]:
    said = each.summary
    return {
        "host": each.host,
        "ward": said.directory or None,
        "health": said.health,
        "pending": said.pending,
        "last_seen": each.last_seen,
        "id": each.ward,
        "causes": said.causes,
        "queued": each.queued,
    }


def _row(each: Standing) -> tuple[output.Cell, ...]:
    said = each.summary
    decided = f" ({len(each.queued):,} decided)" if each.queued else ""
    return (
        each.host,
        said.directory or ("(no ward)", "dim"),
        (said.health, "green" if said.healthy else "bold red"),
        (f"{said.pending:,}{decided}", "yellow" if said.to_decide else ""),
        (output.when(each.last_seen) if each.last_seen else "never", "dim"),
    )


def _explain(found: list[Standing], tell: Callable[[str, str], None]) -> None:
    """Say what is wrong, in whole sentences, and of an offline host only once."""
    lines = dict.fromkeys(
        cause.detail if cause.kind == "offline" else f"{each.label}: {cause.detail or cause.words}"
        for each in found
        for cause in each.summary.causes
    )
    for line in itertools.islice(lines, _MOST_EXPLAINED):
        tell(f"\n{visible(line)}", "red")
    if len(lines) > _MOST_EXPLAINED:
        tell("\nFor the other causes, name a host or a ward, or give --json.", "dim")


def accept(
    wards: Annotated[list[str], typer.Argument(metavar="WARD...", help="HOST, or HOST:FOLDER.")],
    as_json: AsJson = False,
) -> None:
    """Take a ledger as it is now, after a restore, or forget a ward that is gone."""
    with needs.as_owner() as fleet:
        cleared = [
            each
            for each in needs.chosen(fleet, wards)
            if each.ward and fleet.ask(protocol.Accept(host=each.host, ward=each.ward))
        ]
    if as_json:
        output.print_json([{"host": x.host, "ward": x.summary.directory} for x in cleared])
        return
    for each in cleared:
        say(f"Accepted {visible(each.label)} as it is now. `wardfs fleet log` keeps its events.")
    if not cleared:
        say("The hub has found nothing there to accept.")


def log(
    wards: SomeWards = None,
    limit: ward_log.Limit = None,
    writers: ward_log.Writers = None,
    kinds: ward_log.Kinds = None,
    decisions: ward_log.Decisions = None,
    since: ward_log.Since = None,
    follow: ward_log.Follow = False,
    as_json: AsJson = False,
) -> None:
    """Show what was changed, refused or held, on every host. The hub keeps it."""
    start = None if since is None else times.read(since, time.time_ns()).first
    if limit is None and (follow or not (as_json or since)):
        limit = _SCREENFUL

    def is_wanted(event: "FleetEvent") -> bool:
        if start and datetime.fromisoformat(event.time).timestamp() * 1e9 < start:
            return False
        programs = (link.rpartition("[")[0] for link in event.chain)
        who = (event.writer, event.process, event.session, *programs)
        tests = (writers, who), (kinds, [event.event]), (decisions, [event.decision])
        return all(not wanted or _folded(wanted) & _folded(names) for wanted, names in tests)

    with needs.as_owner() as fleet:
        from wardfs.fleet.owner.log import Reader

        found = needs.chosen(fleet, wards)
        reader = Reader(fleet, [(x.host, x.ward) for x in found if x.ward] if wards else None)
        events = _in_order(itertools.islice(filter(is_wanted, reader.news(start)), limit))
        if not as_json and not all(each.summary.healthy for each in found):
            output.warn("This needs attention:", "bold red")
            _explain(found, lambda line, style: output.warn(line.lstrip("\n"), style))
        if follow:
            _follow(reader, events, is_wanted, as_json)
        elif as_json:
            output.print_json(events)
        elif events:
            if len(events) == limit:
                say(f"The last {counted(limit, 'event')} to arrive. `-n N` shows more.", "dim")
            output.table(("WARD", *ward_log.HEADINGS), map(_event_row, events))
        else:
            say("No event matches.")


def _folded(names: Iterable[str | None]) -> set[str]:
    return {name.casefold() for name in names if name}


def _in_order(newest_first: Iterable["FleetEvent"]) -> list["FleetEvent"]:
    """By time, but with each ward's events in their own order, whatever its clock has done."""
    as_they_came = list(newest_first)[::-1]
    latest: dict[tuple[str, str], str] = {}

    def moment(event: "FleetEvent") -> str:
        ward = event.host, event.ward
        if event.writer != "hub":  # whose clock is another
            latest[ward] = max(latest.get(ward, ""), event.time)
        return latest.get(ward, event.time)

    return sorted(as_they_came, key=moment)


def _event_row(event: "FleetEvent") -> tuple[output.Cell, ...]:
    *cells, note = ward_log.row([event])
    if event.is_lost:
        note = ": ".join(filter(None, ("lost from its host", str(note)))), "red"
    elif event.event == "witness":
        note = str(note), "bold red"
    return f"{event.host}:{event.ward.rpartition('/')[2]}", *cells, note


def _follow(
    reader: "Reader",
    events: list["FleetEvent"],
    is_wanted: Callable[["FleetEvent"], bool],
    as_json: bool,
) -> None:
    gone, is_away = ward_log.readers_leaving(), False
    with suppress(KeyboardInterrupt):
        while True:
            for event in events:
                if as_json:
                    print(json.dumps(event.model_dump()))
                else:
                    ward_log.say_row(_event_row(event))
            if gone.poll(_PAUSE):
                return
            try:
                events, is_away = _in_order(filter(is_wanted, reader.news())), False
            except NoDaemon as error:
                if not is_away:
                    output.warn(f"{error} This goes on when it is back.")
                events, is_away = [], True
