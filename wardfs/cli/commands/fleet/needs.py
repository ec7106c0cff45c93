"""What the fleet's commands share. Only those that are run load the extra `fleet`."""

import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from fnmatch import fnmatchcase
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from wardfs.cli import times
from wardfs.errors import BadInput
from wardfs.fleet.protocol import Standing
from wardfs.messages.once import LONGEST_LIFE
from wardfs.text import visible

if TYPE_CHECKING:
    from wardfs.fleet.owner.client import Fleet
    from wardfs.fleet.owner.wards import FleetWards

SomeWards = Annotated[
    list[str] | None,
    typer.Argument(metavar="[WARD]...", help="HOST, or HOST:FOLDER. Either may have a *."),
]
Every = Annotated[bool, typer.Option("--all", help="Every ward of the fleet.")]


def must_choose(wards: list[str] | None, every: bool) -> None:
    if bool(wards) == every:
        raise BadInput("Name the wards, as HOST or HOST:FOLDER, or give --all, but not both.")


def must_have_the_extra() -> None:
    if not all(map(find_spec, ("nats", "nkeys"))):
        raise BadInput("A fleet needs the extra `fleet`. In a clone: pip install '.[fleet]'")


def as_owner() -> AbstractContextManager["Fleet"]:
    must_have_the_extra()
    from wardfs.fleet.owner import client

    return client.opened()


@contextmanager
def cockpit_wards() -> Iterator["FleetWards"]:
    with as_owner() as fleet:
        from wardfs.fleet.owner.wards import kept_fresh

        with kept_fresh(fleet) as wards:
            yield wards


def chosen(fleet: "Fleet", patterns: list[str] | None) -> list[Standing]:
    """The wards that are named, or all, with what needs attention first."""
    found = fleet.survey()
    for pattern in patterns or ():
        if not any(_matches(pattern, each) for each in found):
            raise BadInput(
                f"No ward of the fleet is called {visible(pattern)}. Name one as HOST:FOLDER, or "
                "all of a host as HOST. `wardfs fleet status` lists them."
            )
    return [each for each in found if not patterns or any(_matches(p, each) for p in patterns)]


def _matches(pattern: str, ward: Standing) -> bool:
    host, _, folder = pattern.partition(":")
    folder, names = folder.rstrip("/") or "*", (ward.summary.directory, ward.summary.name)
    is_its_folder = folder in names or any(fnmatchcase(name, folder) for name in names)
    return is_its_folder and fnmatchcase(ward.host, host.lower())


def seconds(span: str) -> int:
    with suppress(BadInput):
        if not re.search(r"(?i)\bago\b|[-:]", span):
            now = time.time_ns()
            found = round((now - times.read(f"{span} ago", now).first) / 1e9)
            if 1 <= found <= LONGEST_LIFE:
                return found
    raise BadInput(
        f"'{visible(span[:100])}' is no length of time from a second to 30 days. "
        "Give one like 90s, 10m or 2d."
    )
