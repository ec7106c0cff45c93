"""Tells when a file has come to have what a proposal asked for, so that nobody need decide it."""

from functools import lru_cache
from typing import NamedTuple

from wardfs.errors import WardError
from wardfs.gate.rules.moved_lines import LARGEST, counted_lines, lines
from wardfs.gate.rules.words import less
from wardfs.store.modes import LINK_MODE
from wardfs.store.permit import Append, Edit
from wardfs.store.proposals import Proposed
from wardfs.store.store import Store

_REMEMBERED = 32
_MOST_LINES = 10_000  # that one proposal may add and drop, so that what is remembered stays small


class _Wish(NamedTuple):
    """How often each line that a proposal adds or drops would stand in the file."""

    added: dict[bytes, int]
    dropped: dict[bytes, int]


class Fulfilment:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._wish = lru_cache(_REMEMBERED)(self._read_wish)

    def cause(self, proposed: Proposed, landed: Edit, *, may_overwrite: bool) -> str | None:
        """Why `proposed` asks for nothing more, now that `landed` is committed. None if it does.

        With `may_overwrite`, a writer that had not read the file is taken to have meant to add.
        """
        surface = self._store.catalog.get(proposed.path)
        if surface is None or proposed.hash is None:
            return "the file is gone" if surface is None and proposed.hash is None else None
        if surface.is_link or proposed.mode == LINK_MODE:
            is_same = (surface.mode, surface.hash) == (proposed.mode, proposed.hash)
            return "the symlink has that target now" if is_same else None
        if proposed.mode not in (None, surface.mode) and (
            proposed.base_hash or proposed.mode & 0o111
        ):
            return None
        if surface.hash == proposed.hash:
            return "the file has that text now"
        if surface.size > LARGEST or (wish := self._wish(proposed)) is None:
            return None
        text = self._store.bodies.of(surface).data
        if isinstance(landed, Append):  # most appends are ruled out without reading the whole file
            tail = text[text.rfind(b"\n", 0, len(text) - len(landed.data)) + 1 :]
            if wish.added.keys().isdisjoint(lines(tail)):
                return None
        now = counted_lines(text)
        if any(now[line] < times for line, times in wish.added.items()):
            return None
        is_blind = may_overwrite and proposed.read_version != proposed.base_version
        if wish.added and (is_blind or not wish.dropped):
            return "the file has what it added now"
        is_cut = wish.dropped and all(now[line] <= times for line, times in wish.dropped.items())
        return "the file has been changed in the same way" if is_cut else None

    def _read_wish(self, proposed: Proposed) -> _Wish | None:
        try:
            text = self._store.proposals.read(proposed) or b""
            base = self._store.history.text(proposed.path, proposed.base_version) or b""
        except WardError:
            return None
        if max(len(text), len(base)) > LARGEST:
            return None
        before, after = counted_lines(base), counted_lines(text)
        added, dropped = less(after, before), less(before, after)
        if len(added) + len(dropped) > _MOST_LINES:
            return None
        return _Wish({x: after[x] for x in added}, {x: after[x] for x in dropped})
