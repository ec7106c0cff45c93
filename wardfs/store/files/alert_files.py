"""The two files beside the vault: who receives alerts, and what has been told or is still owed.

Neither is in the store, so that no backup carries a URL, and a broken store stops no alert.
"""

import json
import logging
from pathlib import Path

from pydantic import BaseModel, Field

from wardfs import disk
from wardfs.errors import StoreBroken

log = logging.getLogger(__name__)

_RECEIVERS = "alerts"
_MEMORY = "alerts.state"


class Subscription(BaseModel, defer_build=True):
    """A wish for the daily digest."""

    at: str = Field(pattern=r"^([01]\d|2[0-3]):[0-5]\d$")  # local time
    text: bool  # with lines of the files, and not only counts and names
    made: int


class Receiver(BaseModel, defer_build=True):
    service: str
    url: str = Field(repr=False)
    added: int
    digest: Subscription | None = None


class Notice(BaseModel, defer_build=True):
    time: int
    topic: str
    text: str


class Outbox(BaseModel, defer_build=True):
    notices: list[Notice] = []
    dropped: int = 0
    tried: int | None = None
    failure: str | None = None
    test: int = 0
    test_failure: str | None = None
    digested: int = 0  # when its last digest was made


class Memory(BaseModel, defer_build=True):
    told_through: int | None = None  # a ledger event
    reminded: int = 0
    told_of: dict[int, int] = {}  # proposal: since when it has waited
    outboxes: dict[str, Outbox] = {}


def is_blank(state: Path) -> bool:
    """Has the ward no receiver, and has no daemon of it ever run?"""
    return not any((state / name).exists() for name in (_RECEIVERS, _MEMORY))


def receivers(state: Path) -> dict[str, Receiver]:
    try:
        said = json.loads((state / _RECEIVERS).read_bytes())["receivers"]
        return {name: Receiver.model_validate(each) for name, each in said.items()}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise StoreBroken(  # with no cause: pydantic's would quote the URL
            f"{state / _RECEIVERS} is damaged, so no alert is sent. "
            "Delete it, and add the receivers again with `wardfs alerts add`."
        ) from None


def save_receivers(state: Path, known: dict[str, Receiver]) -> None:
    if known:
        _write(state / _RECEIVERS, {"receivers": known}, sync=True)
    else:
        (state / _RECEIVERS).unlink()
    disk.sync_folder(state)


def memory(state: Path) -> Memory:
    """Read what has been told. If that is lost, reminders repeat and the queues are empty."""
    try:
        return Memory.model_validate(json.loads((state / _MEMORY).read_bytes()))
    except (OSError, ValueError):
        return Memory()


def save_memory(state: Path, kept: Memory) -> None:
    try:
        _write(state / _MEMORY, kept, sync=False)
    except OSError as error:
        log.info("Which alerts have been sent could not be saved: %s", error)


def _write(file: Path, value: object, *, sync: bool) -> None:
    text = json.dumps(value, default=dict)
    disk.replace(file, text.encode(), 0o600, sync=sync)
