"""Whether text that is gone was pruned with the principal's leave: by a request or a policy."""

from functools import lru_cache
from typing import Any, NamedTuple

from wardfs import paths
from wardfs.operations.verify import retention
from wardfs.operations.verify.retention import Retention
from wardfs.operations.verify.signatures import signed_request
from wardfs.store.events.ledger import Event
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store
from wardfs.store.texts.contents import pruned_by
from wardfs.store.texts.history import Version


class _Prune(NamedTuple):
    event: Event
    asked: dict[str, Any] | None = None  # None if it went by the policy, which gives `cutoff`
    cutoff: int = 0


class Prunes:
    def __init__(self, store: Store) -> None:
        self.retention = Retention(store)
        self._store = store
        self._prune = lru_cache(16)(self._read)

    def cover_version(self, path: str, version: Version) -> bool:
        if (prune := self._prune(pruned_by(version.content) or 0)) is None:
            return False
        event, asked, cutoff = prune
        logged = event["detail"].get("versions", ())
        if event.get("path") != path or not any(a <= version.number <= b for a, b in logged):
            return False
        if asked is None:
            return self.retention.had_ended(path, version, cutoff)
        if asked.get("path") and (span := asked.get("versions")):
            return bool(asked["path"] == path and span[0] <= version.number <= span[1])
        following = self._store.history.version(path, version.number + 1)
        return _was_old(asked, path, version.removed or (following and following.committed))

    def cover_proposal(self, seq: int, proposal: Proposal) -> bool:
        prune = self._prune(seq)
        if not prune or prune.event.get("proposal") != proposal.id or proposal.state == "pending":
            return False
        if prune.asked is None:
            return self.retention.had_closed(proposal, prune.cutoff)
        is_named = prune.asked.get("proposal") == proposal.id
        return is_named or _was_old(prune.asked, proposal.path, proposal.updated)

    def _read(self, seq: int) -> _Prune | None:
        if (event := self._store.ledger.vouched(seq)) is None:
            return None
        if retention.is_one(event):
            return _Prune(event, cutoff=self.retention.cutoff(event))
        request = signed_request(self._store, event)
        return _Prune(event, request) if request and request.get("op") == "prune" else None


def _was_old(asked: dict[str, Any], path: str, ended: int | None) -> bool:
    is_within = paths.is_within(path, asked.get("path") or "")
    return bool(is_within and ended and ended < (asked.get("before") or 0))
