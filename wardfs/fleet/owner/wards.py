"""The fleet's wards, as the cockpit takes them."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress

from wardfs.client import status_checks
from wardfs.errors import WardError
from wardfs.fleet.owner.client import Fleet
from wardfs.fleet.owner.remote import RemoteWard
from wardfs.fleet.protocol import Standing
from wardfs.messages.health import Cause, Summary

_EVERY = 1  # seconds between surveys


class FleetWards:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._standings = self._surveyed()
        self._failure: Cause | None = None

    def summaries(self, on_show: str) -> list[Summary]:
        found = (_summary(each) for each in self._standings.values())
        if (cause := self._failure) is None:
            return list(found)
        return [each.model_copy(update={"causes": [cause, *each.causes]}) for each in found]

    def connect(self, ward: str) -> RemoteWard | None:
        standing = self._standings.get(ward)
        return RemoteWard(self._fleet, standing) if standing and standing.ward else None

    def trusted(self) -> set[str]:
        """The fingerprints that the first ward to answer trusts, by which to pick a key."""
        for ward in filter(None, map(self.connect, self._standings)):
            with suppress(WardError):
                return set(status_checks.trusted(ward.ask))
        return set()

    def keep_fresh(self, stop: threading.Event) -> None:
        while not stop.wait(_EVERY):
            try:
                self._standings, self._failure = self._surveyed(), None
            except CancelledError:  # the cockpit is stopping
                return
            except WardError as error:
                self._failure = Cause(
                    kind="offline", words="no word from the hub", detail=str(error)
                )

    def _surveyed(self) -> dict[str, Standing]:
        return {each.name: each for each in self._fleet.survey()}


def _summary(standing: Standing) -> Summary:
    directory = standing.summary.directory or "(no ward)"
    changes = {"id": standing.name, "host": standing.host, "directory": directory}
    return standing.summary.model_copy(update=changes)


@contextmanager
def kept_fresh(fleet: Fleet) -> Iterator[FleetWards]:
    wards, stop = FleetWards(fleet), threading.Event()
    threading.Thread(target=wards.keep_fresh, args=[stop], daemon=True).start()
    try:
        yield wards
    finally:
        stop.set()
