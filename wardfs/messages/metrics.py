"""The query behind `wardfs metrics`. Its answer has numbers, and the name of no file."""

from typing import Literal

from wardfs.messages import Message
from wardfs.messages.health import Kind
from wardfs.messages.requests import Query

LAST_READING = "metrics.json"  # in the state folder, while no daemon runs


class Measure(Query):
    op: Literal["metrics"] = "metrics"


class Reading(Message):
    """A ward's figures at one moment. The counts go on from one daemon to the next."""

    boot: str  # the machine's, since which they were counted
    troubles: list[Kind]
    pending: int
    oldest_pending: float | None  # seconds since the epoch
    files: int
    store_bytes: int
    events: int
    held: int
    refused: int
    failed: int
    bounds: list[float]  # of the buckets of `commits`, in seconds. The last bucket has none
    commits: list[int]
    commit_seconds: float
