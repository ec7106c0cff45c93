"""status, list."""

from typing import Any

import typer

from wardfs import home
from wardfs.cli import session
from wardfs.cli.arguments import AllWards, AsJson
from wardfs.cli.render import output, status_page
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import NoDaemon, Status, WardError
from wardfs.home import Record

_WOKEN_AT_ONCE = 4


def status(ctx: typer.Context, every: AllWards = False, as_json: AsJson = False) -> None:
    """Say whether the ward is healthy, and what waits for you."""
    if not every:
        ward = session.chosen(ctx)
        found = ward.status()
        output.print_json(found) if as_json else status_page.show(ward.record, found)
        raise typer.Exit(_exit_code(found))
    wards, code = _look_at_all()
    if as_json:
        output.print_json([_as_json(record, each) for record, each in wards])
    for number, (record, each) in enumerate(() if as_json else wards):
        if number:
            say()
        status_page.show(record, each) if isinstance(each, Status) else say(str(each), "red")
    raise typer.Exit(code)


def list_(as_json: AsJson = False) -> None:
    """List every ward, with its health."""
    wards, _ = _look_at_all()
    if as_json:
        output.print_json([_as_json(record, each, exclude={"surfaces"}) for record, each in wards])
    elif wards:
        output.table(("FOLDER", "HEALTH", "GUARDED", "WAITING"), (_row(*each) for each in wards))
    else:
        home.must_be_in_sight()
        say("There is no ward yet. Make one with `wardfs protect DIR`.")


def _look_at_all() -> tuple[list[tuple[Record, Status | WardError]], int]:
    records, unreadable = home.survey()
    for error in unreadable:
        output.warn(str(error), "red")
    wards: list[tuple[Record, Status | WardError]] = []
    for number, record in enumerate(records):
        for later in records[number : number + _WOKEN_AT_ONCE]:
            if later.asleep_at():
                later.listener()  # so that it wakes while the others are asked
        try:
            wards.append((record, Session(record).status()))
        except WardError as error:
            wards.append((record, error))
    return wards, max([int(bool(unreadable)), *(_exit_code(each) for _, each in wards)])


def _exit_code(found: Status | WardError) -> int:
    if isinstance(found, WardError):
        return found.exit_code
    return int(not found.healthy) if found.mounted else NoDaemon.exit_code


def _as_json(
    record: Record, found: Status | WardError, exclude: set[str] | None = None
) -> dict[str, Any]:
    if isinstance(found, Status):
        return {**found.model_dump(exclude=exclude), "healthy": found.healthy}
    return {
        "directory": str(record.directory),
        "mounted": False,
        "healthy": False,
        "error": str(found),
    }


def _row(record: Record, found: Status | WardError) -> tuple[output.Cell, ...]:
    if isinstance(found, WardError):
        return str(record.directory), (str(found), "red"), "", ""
    return (
        found.directory,
        status_page.health(record, found),
        f"{len(found.surfaces):,}",
        f"{found.pending:,}",
    )
