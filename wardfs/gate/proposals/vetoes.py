"""Tells whether a change brings back any part of one that was vetoed, and so needs a human.

Otherwise the familiar could send one text again and again, until the principal missed it. Texts
are compared without white space, invisible characters or letter case, so a line is known however
it is wrapped and wherever it stands. A false match costs only a decision.
"""

import re
import unicodedata
from collections.abc import Iterator

from wardfs import diff
from wardfs.diff import shared_ends
from wardfs.errors import StoreBroken
from wardfs.gate.rules.probes.trial import TooCostly, Trial
from wardfs.store.events import lookup
from wardfs.store.proposals import Proposed
from wardfs.store.store import Store
from wardfs.store.texts.contents import Pruned, pruned_by
from wardfs.text import folded

_REACH = 1 << 15  # bytes on each side of a change, in which it may complete a line
_MOST_COMPARED = 1 << 20  # bytes: this runs on the mount's own thread
_MOST_WORDS = 5000
_PHRASE = 8  # characters: fewer, within a line, say too little to be known again
_WORDS = re.compile(r"\w+|\S")


def repeated(store: Store, trial: Trial) -> str | None:
    """Why this change may not land by itself, if a veto stands in its way."""
    change = None
    for number in store.proposals.vetoed(trial.path):
        edit = store.proposals.edits(number)[0]
        pruned = pruned_by(edit.content)
        if pruned and lookup.is_approved_since(store.db, trial.path, pruned):
            continue
        try:
            change = change or _Change(trial)
            if change.repeats(_Change(_as_vetoed(store, edit, trial))):
                return f"it repeats some of proposal {number}, which was vetoed"
        except (StoreBroken, TooCostly):
            return f"it cannot be compared with proposal {number}, which was vetoed"
    return None


def _as_vetoed(store: Store, edit: Proposed, now: Trial) -> Trial:
    try:
        before = store.history.text(edit.path, edit.base_version) or b""
    except Pruned:
        before = bytes(now.before or b"")
    return Trial(edit.path, before, store.proposals.read(edit), now.began)


class _Change:
    """The part of a file that a change touches, before and after."""

    def __init__(self, trial: Trial) -> None:
        trial.check_time()
        old, new = trial.before or b"", trial.after or b""
        head, tail = (max(0, shared - _REACH) for shared in shared_ends(old, new))
        if max(len(old), len(new)) - head - tail > _MOST_COMPARED:
            raise TooCostly
        self._old, self._new = (bytes(text[head : len(text) - tail]) for text in (old, new))
        self._bare_old, self._bare_new = (_bare(_text(each)) for each in (self._old, self._new))
        self._check_time = trial.check_time

    def repeats(self, vetoed: "_Change") -> bool:
        """Does it add anything that `vetoed` added, or take out anything that it took out?"""
        pieces = vetoed._pieces()
        trends = {piece: trend for piece in pieces if (trend := vetoed._trend(piece))}
        if not trends:  # it only moved lines, or changed white space
            return not (pieces - {""} or pieces).isdisjoint(self._pieces())
        # Rules, fences and brackets come with any text.
        worded = [piece for piece in trends if any(map(str.isalnum, piece))]
        return any(self._trend(piece) == trends[piece] for piece in worded or trends)

    def _trend(self, piece: str) -> int:
        """1 if the change makes it more frequent, -1 if less, and 0 otherwise."""
        self._check_time()
        more = self._bare_new.count(piece) - self._bare_old.count(piece) if piece else 0
        return (more > 0) - (more < 0)

    def _pieces(self) -> set[str]:
        """Each line that comes or goes, and each phrase that does within a line."""
        found: set[str] = set()
        for start, end, first, last in diff.hunks(self._old, self._new):
            self._check_time()
            gone, come = _text(self._old[start:end]), _text(self._new[first:last])
            found.update(map(_bare, set(gone.splitlines() + come.splitlines())))
            found.update(each for each in _phrases(gone, come) if len(each) >= _PHRASE)
        return found


def _phrases(gone: str, come: str) -> Iterator[str]:
    old, new = _WORDS.findall(gone), _WORDS.findall(come)
    if max(len(old), len(new)) <= _MOST_WORDS:
        for start, end, first, last in diff.changes(old, new):
            yield _bare("".join(old[start:end]))
            yield _bare("".join(new[first:last]))


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _bare(text: str) -> str:
    bare = "".join(folded(text).split())
    if bare.isprintable():
        return bare
    hidden = (char for char in set(bare) if unicodedata.category(char) in ("Cc", "Cf"))
    return bare.translate(dict.fromkeys(map(ord, hidden)))
