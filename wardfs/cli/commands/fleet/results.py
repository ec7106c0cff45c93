"""What became of one command in each of many wards."""

from dataclasses import dataclass, field
from typing import Literal, NoReturn

import typer

from wardfs.cli.commands.fleet.sessions import RemoteSession
from wardfs.cli.render import output
from wardfs.errors import WardError
from wardfs.fleet import Queued
from wardfs.messages import Message

_STYLES = {"changed": "green", "failed": "bold red", "queued": "yellow"}


@dataclass(slots=True)
class Result:
    ward: RemoteSession
    result: Literal["would change", "unchanged", "changed", "queued", "failed"]
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    facts: dict[str, object] = field(default_factory=dict)  # more fields for its JSON


def of_order(ward: RemoteSession, command: Message) -> Result:
    try:
        return Result(ward, "changed", ward.order(command).warnings)
    except WardError as error:
        return Result(ward, "queued" if isinstance(error, Queued) else "failed", error=str(error))


def report(results: list[Result], as_json: bool, **facts: object) -> NoReturn:
    """Print them, and exit 1 if any has failed."""
    if as_json:
        output.print_json([_as_json(each) | facts for each in results])
    elif results:
        output.table(("WARD", "RESULT", "NOTE"), map(_row, results))
    else:
        output.say("There is no such ward yet.")
    raise typer.Exit(any(each.result == "failed" for each in results))


def _as_json(each: Result) -> dict[str, object]:
    said = {"result": each.result, "warnings": each.warnings, "error": each.error}
    return each.ward.place | said | each.facts


def _row(each: Result) -> tuple[output.Cell, ...]:
    note = each.error or " ".join(each.warnings)
    return each.ward.standing.label, (each.result, _STYLES.get(each.result, "")), note
