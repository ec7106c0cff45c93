"""Reads events back from the hub, which has them even while their host is away."""

import json
from collections.abc import Iterator
from typing import Any

from wardfs.errors import WardError
from wardfs.fleet import protocol, wire
from wardfs.fleet.owner.client import Fleet
from wardfs.fleet.protocol import Batch
from wardfs.messages import timestamp
from wardfs.messages.history import Event


class FleetEvent(Event):
    host: str
    ward: str  # its folder
    is_lost: bool = False  # its host's ledger no longer has it


class Reader:
    """Each call of `news` goes back to where the one before began."""

    def __init__(self, fleet: Fleet, wards: list[tuple[str, str]] | None) -> None:
        self._fleet, self._wards = fleet, wards
        self._newest = 0

    def news(self, since: int | None = None) -> Iterator[FleetEvent]:
        """Yield events, the last to arrive first. None that arrived before `since` is read."""
        asked = protocol.ReadLog(wards=self._wards, after=self._newest)
        kept_until: dict[tuple[str, str], int] = {}
        before = self._newest
        while asked.cursor != []:
            try:
                page = wire.read(protocol.LogPage, self._fleet.ask(asked))
            except WardError:
                self._newest = before  # so that the next call has what this one lacks
                raise
            if asked.cursor is None:
                self._newest = page.newest
            for batch in page.batches:
                if since and batch.received < since:
                    return
                ward, excerpt = (batch.host, batch.ward), batch.excerpt
                last_kept = kept_until.get(ward, excerpt.last)
                kept_until[ward] = min(last_kept, excerpt.after)
                yield from reversed(list(_events(batch, last_kept)))
            asked = asked.model_copy(update={"cursor": page.cursor})


def _events(batch: Batch, last_kept: int) -> Iterator[FleetEvent]:
    where: dict[str, Any] = {"host": batch.host, "ward": batch.directory}
    stand_in = {**where, "time": timestamp(batch.received), "writer": "hub"}
    if batch.finding:
        yield FleetEvent(**stand_in, seq=batch.excerpt.after, event="witness", reason=batch.finding)
    for seq, body in enumerate(batch.excerpt.bodies, batch.excerpt.after + 1):
        try:
            said = json.loads(body)
            said |= {**where, "time": timestamp(said["time"]), "is_lost": seq > last_kept}
            yield FleetEvent.model_validate(said)
        except (ValueError, KeyError, TypeError, OverflowError, OSError, RecursionError):
            yield FleetEvent(**stand_in, seq=seq, event="unreadable")
