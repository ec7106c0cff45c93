"""What the gate remembers of recent changes: who knows which version, and which names are new."""

import re
from collections import OrderedDict
from collections.abc import Sequence

from wardfs.gate.change import Change, Replayed, SaveRef
from wardfs.gate.decision import Case
from wardfs.policy import Tier
from wardfs.store.permit import Append, Remove, Write
from wardfs.store.store import Store

_YOUTH = 60 * 10**9
_MOST_ARCHIVES = 1000
_RANDOM_NOTE = re.compile(r"\w{6}\.md\Z", re.ASCII | re.IGNORECASE)


class Recent:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._born: OrderedDict[str, int] = OrderedDict()
        self._archives: OrderedDict[str, None] = OrderedDict()

    def is_young(self, path: str) -> bool:
        born = self._born.get(path)
        return born is not None and 0 <= self._store.clock() - born < _YOUTH

    def is_named_as_temporary(self, path: str, save: SaveRef) -> bool:
        return not path.lower().endswith(".md") or bool(
            save.made_private and _RANDOM_NOTE.search(path)
        )

    def note_birth(self, path: str) -> None:
        """Take for young a file that a daemon made just before it died."""
        self._born[path] = self._store.clock()

    def come_of_age(self, path: str) -> None:
        """Take a new file for a temporary one no longer, since another's lines rest in it."""
        self._born.pop(path, None)
        self._archives[path] = None
        while len(self._archives) > _MOST_ARCHIVES:
            self._archives.popitem(last=False)

    def note_close(self, path: str, save: SaveRef) -> None:
        """Keep a temporary file young for another minute, if only its maker has written it."""
        surface = self._store.catalog.get(path)
        if surface and save.sole_version == (path, surface.seq) and path not in self._archives:
            self._born.pop(path, None)
            self._born[path] = self._store.clock()

    def note(self, change: Change, cases: Sequence[Case]) -> None:
        """Remember a commit. A move passes on what was true of its source, and no more."""
        now, seen = self._store.clock(), change.writer.process.seen
        by_path = {case.edit.path: case for case in cases}
        born = {path: self._born[path] for path, case in by_path.items() if case.young}
        for path, case in by_path.items():
            edit, surface = case.edit, self._store.catalog.get(path)
            source = by_path.get(edit.moved_from or "") if isinstance(edit, Write) else None
            writes = isinstance(edit, Write | Append) and not isinstance(change.making, Replayed)
            if surface and writes and _knows_it_all(case, source):
                seen[path] = surface.version
            if source or isinstance(edit, Remove) or change.writer.is_principal:
                self._born.pop(path, None)
            is_new = surface and not case.surface and (source is None or source.young)
            if is_new and _may_be_temp(case, change):
                self._born[path] = born[source.edit.path] if source else now
            if (save := change.save) and save.made_private and surface:
                is_sole = case.surface and save.sole_version == (path, case.surface.seq)
                if is_sole or (is_new and path in self._born):
                    save.sole_version = path, surface.seq
        while self._born and not self.is_young(next(iter(self._born))):
            self._born.popitem(last=False)


def _knows_it_all(case: Case, source: Case | None) -> bool:
    """Does the writer know the whole new text? Adding to a file shows none of what was there."""
    if source:
        return source.seen
    whole = isinstance(case.edit, Write) and not case.edit.in_place
    return whole or case.seen or not case.surface or not case.surface.size


def _may_be_temp(case: Case, change: Change) -> bool:
    """May a new file be temporary? A note only if it is made and named as mkstemp does it."""
    path, is_private = case.edit.path, change.save and change.save.made_private
    is_note = path.lower().endswith(".md") and not (is_private and _RANDOM_NOTE.search(path))
    return case.rule.tier is Tier.LOGGED and not is_note and not change.writer.is_principal
