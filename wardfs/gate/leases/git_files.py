"""What the owner has seen of git's configs and hooks, which name programs that git runs.

A file counts as seen if `as-owner` has shown it, if the owner wrote or approved it, or if it has
not changed since `protect`.
"""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from wardfs.gate.change import PRINCIPAL
from wardfs.gate.leases.terms import Running
from wardfs.messages.leases import Seen, kept_of
from wardfs.store.events.ledger import Event
from wardfs.store.store import Store

_NAME = "git files seen"
_LONGEST = 1 << 26
_PAGE = 200
_COARSE_CLOCK = 20 * 10**6  # nanoseconds by which a file's times may lag
_BY_PROTECT = {"by": "protect"}
_OF_GIT = re.compile(
    r"(?s)(?:.*/)?\.git(?:/(?:(?:modules|worktrees)/.+/)?"
    r"(?:config(?:\.worktree)?|commondir|hooks(?:/[^/]+(?<!\.sample))?))?"
)


def is_one(lease: Running, path: str) -> bool:
    """Is it a config, a hook, or a name that could lead git to others?"""
    return path in lease.git_files or bool(".git" in path and _OF_GIT.fullmatch(path))


class GitFiles:
    def __init__(self, store: Store) -> None:
        self._store = store

    def seen(self) -> Seen:
        texts = {name: [text] for name, text in self._remembered().items()}
        for surface in self._store.catalog:
            if "hooks/" in surface.path and self._is_the_owners(surface.path):
                text = kept_of(bytes(self._store.bodies.of(surface).data))
                texts.setdefault(surface.path, []).append(text)
        return Seen(texts=texts, before=self._protected_at)

    def remember(self, texts: Mapping[str, str]) -> None:
        if (now := (was := self._remembered()) | dict(texts)) != was:
            self._store.remember(_NAME, json.dumps(now))

    def remember_own(self, lease: Running) -> None:
        """Count as seen what the lease's own command has written."""
        if lease.has_seen and not lease.meddled_with:
            self.remember(self._read(each for each in lease.drafts.own() if is_one(lease, each)))

    def may_be_used(self, lease: Running, path: str) -> bool:
        if lease.drafts.is_own(path):
            return True
        known = lease.git_files.get(path, self._remembered().get(path))
        if known is not None and self._read([path]).get(path) == known:
            return True
        found = self._store.vault.lstat(path)
        is_old = known is None and found is not None and found.st_ctime_ns < self._protected_at
        return is_old or self._is_the_owners(path)

    def _remembered(self) -> dict[str, str]:
        return dict(json.loads(self._store.recall(_NAME) or "{}"))

    def _read(self, names: Iterable[str]) -> dict[str, str]:
        texts = {}
        for path in names:
            with suppress(OSError):  # it is gone, or is no regular file
                texts[path] = kept_of(self._store.vault.read(path, _LONGEST))
        return texts

    def _is_the_owners(self, path: str) -> bool:
        surface = self._store.catalog.get(path)
        event = self._store.ledger.vouched(surface.seq) if surface else None
        return event is not None and event["writer"] == PRINCIPAL and _is_a_choice(event)

    @cached_property
    def _protected_at(self) -> int:
        """When the ward was first mounted, or 0 if it was made from files that a familiar had."""
        ledger = self._store.ledger
        if _proof_of(ledger.vouched(2) or {}) == _BY_PROTECT:
            for after in range(0, ledger.head(), _PAGE):
                for event in reversed(ledger.newest(None, after + _PAGE + 1, _PAGE, after)):
                    if event["event"] == "mount":
                        return int(event["time"]) - _COARSE_CLOCK
        return 0


def _proof_of(event: Event) -> object:
    return event.get("detail", {}).get("authorization")


def _is_a_choice(event: Event) -> bool:
    """Did the owner choose this text? A new ward.toml adopts whatever a free file has in it."""
    is_leased = "lease" in event.get("detail", {})
    return is_leased or _proof_of(event) == _BY_PROTECT or event["event"] == "approve"
