"""What a burst proposes for a file that it has changed before.

The writer never saw its earlier change land, so each is an edit of the same committed text.
"""

from collections import Counter
from typing import NamedTuple

from blake3 import blake3

from wardfs import diff
from wardfs.gate.change import Change
from wardfs.gate.rules import names, words
from wardfs.gate.rules.moved_lines import LARGEST, lines
from wardfs.store.modes import LINK_MODE
from wardfs.store.permit import Append, Edit, Restat
from wardfs.store.proposals import Proposed
from wardfs.store.store import Store
from wardfs.text import Bytes


class Layered(NamedTuple):
    edit: Proposed
    data: Bytes | None
    displaces: bool  # something that the earlier change added is not in it


def over(
    store: Store, change: Change, made: Edit, earlier: Proposed, edit: Proposed, data: Bytes | None
) -> Layered:
    """Lay `edit`, which was drafted from `made` and has the text `data`, over `earlier`."""
    first = store.proposals.read(earlier)
    if first is None or data is None:
        return Layered(edit, data, displaces=False)
    if LINK_MODE in (earlier.mode, edit.mode):  # a target is no text to merge
        return Layered(edit, data, displaces=True)
    base = bytes(store.text_of(edit.path) or b"")
    text = _text(change, made, edit, base, first, bytes(data))
    mode = earlier.mode if edit.mode is None else edit.mode
    is_kept = first in (base, text) or words.holds_additions(
        words.Counted(base), first, text, appended=True
    )
    return Layered(edit._replace(hash=blake3(text).digest(), mode=mode), text, not is_kept)


def _text(
    change: Change, made: Edit, edit: Proposed, base: bytes, first: bytes, second: bytes
) -> bytes:
    if isinstance(made, Restat):
        return first
    if isinstance(made, Append) or (
        change.save and change.save.appends and second.startswith(base)
    ):
        added = second[len(base) :]
        wanted = Counter(lines(added))
        is_a_retry = wanted and wanted <= Counter(lines(first[diff.shared_ends(base, first)[0] :]))
        return first if is_a_retry else diff.with_appended(first, base, added)
    is_in_skill = names.skill_of(edit.path) is not None
    # A skill's file that was written unread is a copy from elsewhere, and no edit of this one.
    is_a_copy = is_in_skill and edit.read_version != edit.base_version
    if is_a_copy or not base.strip() or max(len(first), len(second)) > LARGEST:
        return second
    joined = diff.layered(base, first, second, is_prose=names.is_markdown(edit.path))
    return second if joined is None else joined
