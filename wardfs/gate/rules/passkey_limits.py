"""The files that a passkey may not change, whichever command it signs.

A passkey does not show what it signs, so the page that asks for the touch could have chosen the
text. It may therefore only put back what the owner has had before: in a protected file any earlier
text, and in ward.toml the text that is in force.
"""

from collections.abc import Callable, Sequence

from blake3 import blake3

from wardfs import passkeys
from wardfs.gate.authority import Principal
from wardfs.gate.change import Change
from wardfs.gate.decision import Case, Refuse
from wardfs.policy import POLICY_FILE, Tier
from wardfs.store.permit import Write

Had = Callable[[str, bytes, int], bool]  # whether a file had the text of that hash before an event

_NOW = 1 << 62  # an event after all others
_ADVICE = "A passkey does not show what it signs. Do this in a terminal, with your own key."


def refusal(change: Change, cases: Sequence[Case], had: Had) -> Refuse | None:
    by = change.authority
    if not (isinstance(by, Principal) and passkeys.is_by_passkey(by.proof)):
        return None
    for case in cases:
        path = case.edit.path
        if path == POLICY_FILE and not (case.surface and _hash(case) == case.surface.hash):
            return Refuse(path, "a passkey may not change the policy", _ADVICE)
        if case.rule.tier is Tier.PROTECTED and not had(path, _hash(case), _NOW):
            cause = "it is protected, and a passkey may only bring back one of its earlier texts"
            return Refuse(path, cause, _ADVICE)
    return None


def _hash(case: Case) -> bytes:
    """The hash of the new text. It is empty if there is none, or a file would become a symlink."""
    edit, was_link = case.edit, case.surface is not None and case.surface.is_link
    if isinstance(edit, Write) and edit.is_link == was_link:
        return blake3(edit.data).digest()
    return b""
