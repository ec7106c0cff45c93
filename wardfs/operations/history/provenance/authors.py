"""Who made each version, by the ledger. For an approved proposal, that is who proposed it."""

from contextlib import suppress
from typing import NamedTuple

from wardfs.errors import WardError
from wardfs.gate.sessions import UNKNOWN
from wardfs.messages.views import ADOPTED
from wardfs.operations.history.provenance.steps import Step, key_of
from wardfs.store.events.ledger import Event
from wardfs.store.store import Store


class Author(NamedTuple):
    writer: str = UNKNOWN
    chain: tuple[str, ...] = ()
    script: str | None = None
    process: str | None = None
    session: str | None = None
    sources: tuple[str, ...] = ()
    proposal: int | None = None


class Authors:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._events: dict[int, Event] = {}
        self._removals: dict[str, list[Event]] = {}
        self._held: dict[tuple[str, int], tuple[Event | None, set[bytes] | None]] = {}

    def event(self, seq: int) -> Event:
        if seq not in self._events:
            (self._events[seq],) = self._store.ledger.newest(None, seq + 1, 1, seq - 1) or [{}]
        return self._events[seq]

    def ending(self, path: str, step: Step) -> Event:
        """The event by which a step dropped its lines."""
        if not step.is_removal:
            return self.event(step.version.seq)
        return next((each for each in self.removals(path) if each["seq"] > step.version.seq), {})

    def removals(self, path: str) -> list[Event]:
        if path not in self._removals:
            self._removals[path] = self._store.ledger.removals(path)
        return self._removals[path]

    def of(self, event: Event, line: bytes | None = None) -> Author:
        """Who made the change or, if the owner amended it, who wrote this line of it."""
        if event.get("event") == "repair" and event.get("reason") == ADOPTED:
            return Author()  # the owner kept that text, and did not write it
        if number := event.get("proposal"):
            held, proposed = self._proposal(event["path"], number)
            if held and (line is None or proposed is None or key_of(line) in proposed):
                event = held
        return Author(
            event.get("writer", UNKNOWN),
            tuple(event.get("chain", ())),
            event.get("script"),
            event.get("process"),
            event.get("session"),
            tuple(event.get("sources", ())),
            number,
        )

    def _proposal(self, path: str, number: int) -> tuple[Event | None, set[bytes] | None]:
        """The event that held the file's text, less what its writers differ in, and those lines."""
        if (path, number) not in self._held:
            store, lines = self._store, None
            with suppress(WardError):
                edit = next((e for e in store.proposals.edits(number) if e.path == path), None)
                text = edit and store.proposals.read(edit)
                lines = set(map(key_of, text.split(b"\n"))) if text else None
            self._held[path, number] = _in_common(self._holds(path, number)), lines
        return self._held[path, number]

    def _holds(self, path: str, number: int) -> list[Event]:
        events = self._store.ledger.naming(path, "proposal", value=number)
        if held := [each for each in events if each.get("decision") == "held"]:
            return held
        proposal = self._store.proposals.get(number)  # it may have been split from another
        events = self._store.ledger.naming(proposal.path, "of") if proposal else []
        split = next((each for each in events if each.get("proposal") == number), None)
        return self._holds(path, split["detail"]["of"]) if split else []


def _in_common(held: list[Event]) -> Event | None:
    if not held:
        return None
    said = {
        name: value for name, value in held[0].items() if all(e.get(name) == value for e in held)
    }
    sources = dict.fromkeys(source for each in held for source in each.get("sources", ()))
    if "session" not in said and any("session" in each for each in held):
        said["session"] = UNKNOWN
    return said | {"sources": list(sources)}
