"""Accounts for each event that was written under a lease, and so has no signature of its own.

1. It names a lease that the principal signed for, and that had not ended by then.
2. The signed request covers its path, which is never ward.toml.
3. It is something that a call on the mount can do, and the principal's only under `as-owner`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from wardfs.gate.change import PRINCIPAL
from wardfs.gate.leases.terms import covers
from wardfs.operations.history.lease_changes import reason_for
from wardfs.store.events.ledger import DAEMON, Event
from wardfs.store.store import Store

_OF_THE_MOUNT = {"write", "append", "delete", "metadata"}
_PAGE = 200
_SLOWEST_COMMIT = 60  # seconds between the gate's look at the clock and the ledger's


class _Signed(NamedTuple):
    request: dict[str, Any]
    time: int


def is_one(event: Event) -> bool:
    return "lease" in event.get("detail", {}) and event["event"] != "lease"


class LeasedEvents:
    """It is shown the events whose own proof is sound, in order."""

    def __init__(self) -> None:
        self._open: dict[int, _Signed] = {}

    def follow(
        self, event: Event, request_of: Callable[[Event], dict[str, Any] | None]
    ) -> str | None:
        """Note the opening or the end of a lease, or say what is wrong with it."""
        match event["event"], event.get("decision"):
            case "mount", _:
                self._open.clear()
            case "lease", "ended" if event["writer"] == DAEMON:
                self._open.pop(event["detail"]["lease"], None)
            case "lease", "opened" if request := request_of(event):
                self._open[event["seq"]] = _Signed(request, event["time"])
            case "lease", "locked" if request_of(event):
                for number in event["detail"]["leases"]:
                    self._open.pop(number, None)
            case "lease", _:
                return "opens or ends a lease, but has no proof"
        return None

    def fault(self, event: Event) -> str | None:
        number = event["detail"]["lease"]
        if (lease := self._open.get(number)) is None:
            return f"was written under lease {number}, which was not open then"
        asked = lease.request
        if (
            "seconds" in asked
            and event["time"] - lease.time > (asked["seconds"] + _SLOWEST_COMMIT) * 10**9
        ):
            return f"was written under lease {number}, after its time was up"
        if (event["writer"] == PRINCIPAL) != (asked["op"] == "as-owner"):
            return f"has a writer that lease {number} does not give"
        if event.get("decision") in ("held", "refused"):
            return None
        is_plain = event["event"] in _OF_THE_MOUNT and "authorization" not in event["detail"]
        leased, path = asked.get("paths", []), event["path"]
        # A save's temporary file goes with it, wherever that was.
        moved_to = event["event"] == "delete" and event["detail"].get("moved_to")
        is_temp = moved_to and covers([], path) and covers(leased, moved_to)
        if is_plain and (covers(leased, path) or is_temp):
            return None
        return f"is not covered by lease {number}"


def says_what_was_asked(asked: dict[str, Any], event: Event) -> bool:
    """Does the event that opens a lease give the terms that were signed?"""
    said = event["detail"]
    terms = event["seq"], asked["op"], asked.get("paths", []), asked.get("command")
    return (said["lease"], said["kind"], said["paths"], said.get("command")) == terms


def undoes_its_own(store: Store, asked: dict[str, Any], event: Event) -> bool:
    """Is the event of an `undo --lease` about a file that the lease had changed?"""
    number, before = asked["lease"], event["seq"]
    if event.get("reason") != reason_for(number, asked.get("reason")):
        return False
    while page := store.ledger.newest(event["path"], before, _PAGE, number):
        if any(each.get("detail", {}).get("lease") == number for each in page):
            return True
        before = page[-1]["seq"]
    return False
