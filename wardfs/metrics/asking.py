"""Asks all of this host's wards for their figures at once, and wakes none that sleeps."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from wardfs import control_socket, home, mountpoint
from wardfs.errors import BadInput, WardError
from wardfs.fleet import progress
from wardfs.home import Record
from wardfs.messages import Envelope, Message, line, views
from wardfs.messages.health import Kind
from wardfs.messages.metrics import LAST_READING, Measure, Reading
from wardfs.text import visible

# Seconds of silence. Prometheus gives a whole scrape ten.
_PATIENCE = 2
_TO_WAKE = 6


@dataclass(frozen=True, slots=True)
class WardState:
    directory: str  # with control characters, and bytes that are not UTF-8, spelled out
    troubles: tuple[Kind, ...]
    pending: int | None = None
    reading: Reading | None = None
    is_asleep: bool = False
    lag: int | None = None
    why_silent: str | None = None


@dataclass(frozen=True, slots=True)
class Host:
    wards: list[WardState]
    unreadable: int
    is_connected: bool | None  # None if it is in no fleet


class Asker:
    """Finds the wards anew each time, so that new ones appear and old ones go."""

    def __init__(self) -> None:
        self._last: dict[Record, Reading] = {}

    def ask_all(self) -> Host:
        records, unreadable = home.survey()
        (is_connected, stored), mounts = _link(), set(mountpoint.mounts())
        # A thread for each, so that any number of hung daemons cost one wait between them.
        with ThreadPoolExecutor(len(records) or 1) as pool:
            found = dict(zip(records, pool.map(self._state, records), strict=True))
        self._last = {record: ward.reading for record, ward in found.items() if ward.reading}
        wards: dict[str, WardState] = {}
        for record, ward in found.items():
            is_in_place = (record.directory, mountpoint.FILESYSTEM) in mounts
            if not (is_in_place or ward.why_silent) and mountpoint.moved(record):
                ward = replace(ward, troubles=("moved", *ward.troubles))
            if stored is not None and ward.reading:
                ward = replace(ward, lag=max(0, ward.reading.events - stored.get(record.id, 0)))
            # Two wards' records may name one folder. Prometheus takes a series only once.
            if ward.directory not in wards or not ward.why_silent:
                wards[ward.directory] = ward
        return Host(list(wards.values()), len(unreadable), is_connected)

    def _state(self, record: Record) -> WardState:
        directory = visible(str(record.directory))
        try:
            head = record.asleep_at()
            asleep = self._known(record, head) if head else None
            reading = asleep or _reading(record, _TO_WAKE if head else _PATIENCE)
            if reading is None:
                beat = views.Beat.model_validate(_ask(record, views.Pulse(), _PATIENCE))
                return WardState(directory, tuple(each.kind for each in beat.causes), beat.pending)
        except (WardError, OSError, ValueError) as error:
            return WardState(directory, ("down",), why_silent=str(error))
        return WardState(directory, tuple(reading.troubles), reading.pending, reading, bool(asleep))

    def _known(self, record: Record, head: int) -> Reading | None:
        """The figures of a ward that fell asleep at that event, if they can be had unasked.

        Only root can read what a system ward's daemon has left. Its group has the last answer.
        """
        last = self._last.get(record)
        with suppress(OSError, ValueError):
            last = Reading.model_validate_json((record.state / LAST_READING).read_bytes())
        return last if last and last.events == head else None


def _link() -> tuple[bool | None, dict[str, int] | None]:
    """Whether the link to a fleet is up, and the last event of each ward that the hub has."""
    try:
        found = progress.read()
    except (WardError, OSError):
        return False, None
    return (found.is_connected, found.stored) if found else (None, None)


def _reading(record: Record, patience: int) -> Reading | None:
    """Ask the daemon. None if it still runs a release that has no metrics."""
    try:
        return Reading.model_validate(_ask(record, Measure(), patience))
    except BadInput:
        return None


def _ask(record: Record, query: Message, patience: int) -> Any:
    with control_socket.connected(record, patience) as link:
        link.socket.sendall(line(Envelope(request=json.dumps(query.model_dump()))))
        return link.result()
