"""What the mesh's commands share: their arguments, and the way to the database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from wardfs import home
from wardfs.cli.render import output
from wardfs.errors import BadInput
from wardfs.mesh import directory
from wardfs.mesh.coordinator import Coordinator
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.models.base import problem
from wardfs.text import visible

SERVER = "server"  # the role of the process that carries the wards' messages


class Intent(StrEnum):
    NOTIFY = "notify"
    SUGGEST = "suggest"
    STEER = "steer"
    INTERRUPT = "interrupt"


Db = Annotated[
    Path | None,
    typer.Option("--db", metavar="FILE", help="The mesh's database, if not wardfs's own."),
]
Task = Annotated[str, typer.Argument(metavar="TASK", help="Its name, or its incarnation's id.")]
Source = Annotated[str, typer.Argument(metavar="FROM", help="A task.")]
Target = Annotated[str, typer.Argument(metavar="TO", help="A task.")]


def database(given: Path | None, *, create: bool = False) -> Path:
    file = given.expanduser().absolute() if given else home.data_folder() / "mesh" / "mesh.db"
    if ward := home.holding(home.resolved(file)):
        raise BadInput(
            f"The mesh's database must not be in the ward at {visible(str(ward.directory))}, "
            "where its familiar could change it. Name another place."
        )
    if not create and not file.exists():
        raise BadInput(
            f"There is no mesh at {visible(str(file))} yet. "
            "`wardfs mesh join NAME` or `wardfs mesh register NAME` starts one."
        )
    return file


@contextmanager
def as_owner(db: Path | None, *, create: bool = False) -> Iterator[Call]:
    """Act in one transaction. Print after it, when what is said has been committed."""
    coordinator = Coordinator(database(db, create=create))
    with closing(coordinator), coordinator.acting(directory.OWNER) as call:
        try:
            yield call
        except ValidationError as error:
            raise BadInput(f"Nothing was changed. Put this right: {problem(error)}.") from error


def is_served(call: Call) -> bool:
    with call.db.role(SERVER) as is_free:
        return not is_free


def shown_time(moment: str) -> str:
    """The local time, or as it was sent if only RFC 3339 has it, such as a leap second."""
    try:
        return output.when(moment)
    except (ValueError, OverflowError):
        return moment
