"""Backups on a schedule. The daemon keeps the signed terms, and a timer's process does the work."""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.messages import Message
from wardfs.messages.requests import Command, Query

SEALING_KEY = "backup.key"  # in the state folder. It can seal a backup, and sign nothing else
RESULT = "backup.result"  # beside it: the last `Run`, which the timer's process writes
MOST_KEPT = 1000


class Schedule(Message):
    folder: str
    hours: Annotated[int, Field(ge=1, le=7 * 24)]
    keep: Annotated[int, Field(ge=1, le=MOST_KEPT)]
    public_key: str  # of the key that may seal these backups

    @property
    def period(self) -> str:
        """What follows "every"."""
        return {1: "hour", 24: "day", 168: "week"}.get(self.hours, f"{self.hours} hours")


class ScheduleBackups(Command):
    op: Literal["schedule-backups"] = "schedule-backups"
    schedule: Schedule | None  # None ends them


class CheckBackups(Query):
    """Has the daemon take in the last `Run`. It carries nothing, so anyone may ask."""

    op: Literal["check-backups"] = "check-backups"


class Run(Message):
    time: Annotated[int, Field(ge=0, lt=2**63)]
    file: str | None = None  # None if no backup was made
    trouble: str | None = None  # why not, or else what is wrong in the one that was


class Backups(Message):
    schedule: Schedule | None
    is_authorized: bool  # the key that signed the schedule is still trusted
    last: str | None  # when the newest was made
    trouble: str | None  # until a later run goes well
