"""Whether a prune that nobody signed for was allowed by `retention_days` in a signed policy.

1. The ward.toml that was in force at the event was written under the principal's signature.
2. The text had been replaced, deleted or closed for as many days as that file says. That goes by
   the times in the ledger, which are signed, and not by those in the other tables.
3. The days must have passed by now too, so it is no use to date an event ahead.

The daemon asks the same questions before it prunes.
"""

from contextlib import suppress
from functools import lru_cache

from wardfs.errors import WardError
from wardfs.gate.change import PRINCIPAL
from wardfs.gate.integrity import strands
from wardfs.policy import POLICY_FILE, load
from wardfs.store.events.ledger import DAEMON, Event
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store
from wardfs.store.texts.contents import pruned_by
from wardfs.store.texts.history import Version

DAY = 24 * 3600 * 10**9
KEY = "retention_days"  # in ward.toml, and in the detail of each such event


def is_one(event: Event) -> bool:
    detail = event.get("detail", {})
    is_unsigned = event["writer"] == DAEMON and "authorization" not in detail
    return event["event"] == "prune" and is_unsigned and KEY in detail


class Retention:
    """Judges such prunes, for one pass over the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._days_in = lru_cache(16)(self._read_days)
        self._closings: dict[int, int] = {}  # each proposal's last event

    def follow(self, event: Event) -> None:
        """Be shown the events in order, or at least those that close proposals."""
        if event["event"] == "proposal" and isinstance(event.get("proposal"), int):
            self._closings[event["proposal"]] = event["seq"]

    def days_at(self, seq: int, said: object = None) -> int | None:
        """How long the policy that was in force at an event keeps text. None is for ever.

        If the principal has since pruned that very policy, only the event's word, `said`, is left.
        """
        policy = self._store.history.before(POLICY_FILE, seq)
        if policy and (pruned_by(policy.content) or 0) > seq:
            return said if isinstance(said, int) and said > 0 else None
        return self._days_in(policy) if policy else None

    def fault(self, event: Event) -> str | None:
        if self.days_at(event["seq"], event["detail"][KEY]) is None:
            return f"ledger event {event['seq']} prunes text, but no signed policy allowed that"
        return None

    def cutoff(self, event: Event) -> int:
        """The time by which a text must have ended for this event to prune it."""
        days = self.days_at(event["seq"], event["detail"][KEY])
        return min(int(event["time"]), self._store.clock()) - days * DAY if days else 0

    def had_ended(self, path: str, version: Version, cutoff: int) -> bool:
        """Does the ledger say that the version was no longer the file's by then?"""
        store = self._store
        if version.removed is not None:
            event = store.ledger.vouched(store.history.removal(path, version)) or {}
        elif following := store.history.version(path, version.number + 1):
            event = store.ledger.vouched(following.seq) or {}
            if (event.get("path"), event.get("version")) != (path, following.number):
                return False
        else:
            return False
        return path != POLICY_FILE and event.get("time", cutoff) < cutoff

    def had_closed(self, proposal: Proposal, cutoff: int) -> bool:
        """Does the ledger say that the proposal no longer waited by then?"""
        event = self._store.ledger.vouched(self._closings.get(proposal.id, 0)) or {}
        is_its_end = (event.get("proposal"), event.get("decision")) == (proposal.id, proposal.state)
        return is_its_end and event["time"] < cutoff

    def _read_days(self, policy: Version) -> int | None:
        store = self._store
        event = store.ledger.vouched(policy.seq) or {}
        # `Signatures` has checked that this proof covers these very bytes.
        is_signed = event.get("writer") == PRINCIPAL and "authorization" in event.get("detail", {})
        with suppress(WardError):
            if is_signed and strands.is_vouched(store, POLICY_FILE, policy):
                text = store.history.read(POLICY_FILE, policy)
                return load(text, max_bytes=len(text)).settings.retention_days
        return None
