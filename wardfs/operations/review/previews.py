"""One line of a proposal's content, by which its row in a list can be told from the others."""

from collections.abc import Sequence
from contextlib import suppress

from wardfs.diff import shared_ends
from wardfs.errors import WardError
from wardfs.gate.rules import names
from wardfs.gate.rules.moved_lines import lines
from wardfs.secrets import masked
from wardfs.store.modes import LINK_MODE
from wardfs.store.proposals import Proposed
from wardfs.store.store import Store

_LONGEST = 200  # characters
_SEARCHED = 1 << 16  # bytes, from the first difference
_TRIED = 4  # files


def line_of(store: Store, edits: Sequence[Proposed]) -> str | None:
    """The first line that it adds, after "+ ", or else the first that it drops, after "- "."""
    ranked = sorted(edits, key=lambda e: (not e.hash, names.name_of(e.path) != names.SKILL_FILE))
    for edit in ranked[:_TRIED]:
        with suppress(WardError):  # its text is pruned or damaged
            if edit.mode == LINK_MODE:
                target = (store.proposals.read(edit) or b"").decode(errors="replace")
                return f"+ a symlink to {target[:_LONGEST]}"
            before = store.history.text(edit.path, edit.base_version) or b""
            if line := _difference(before, store.proposals.read(edit) or b""):
                return line
    return None


def _difference(before: bytes, after: bytes) -> str | None:
    start = before.rfind(b"\n", 0, shared_ends(before, after)[0]) + 1
    old, new = (lines(text[start : start + _SEARCHED]) for text in (before, after))
    for sign, ours, theirs in (("+", new, set(old)), ("-", old, set(new))):
        found = [line for line in ours if line not in theirs and b"\0" not in line]
        texts = [line.decode(errors="replace").strip() for line in found]
        # A skill's description says more than its name, or the rule above its front matter.
        described = (text for text in texts if text.startswith("description:"))
        worded = (text for text in texts if any(map(str.isalnum, text)))
        if text := next(described, None) or next(worded, None):
            return f"{sign} {masked(text.removeprefix('- '))[:_LONGEST]}"
    return None
