"""The verdict on an edit that makes, changes or removes a symlink. Only the principal's lands.

A link decides what a harness loads, however short its text. So no tier, share, lease on a path or
standing approval lets another writer's by.
"""

import re

from wardfs import paths
from wardfs.gate.decision import Case, Hold, Refuse
from wardfs.gate.rules.keep import Kept
from wardfs.policy import POLICY_FILE, Tier
from wardfs.policy.scratch import scratch_name
from wardfs.store.permit import Append, Restat, Write
from wardfs.text import argument, visible

_LONGEST_TARGET = 4095
# The lock of emacs, and what `ln -sf` makes in order to rename it.
_PASSING = re.compile(r"\.#.+|Cu(?![a-z]{6})[A-Za-z0-9]{6}")
_ONLY_THE_OWNER = "only the owner makes, changes or removes a symlink here"


def is_involved(case: Case) -> bool:
    makes_one = isinstance(case.edit, Write) and case.edit.is_link
    return makes_one or bool(case.surface and case.surface.is_link)


def is_valid(target: bytes) -> bool:
    return 0 < len(target) <= _LONGEST_TARGET and b"\0" not in target


def impossible(case: Case) -> Refuse | None:
    """Refuses what not even the principal can do to a link."""
    match case.edit:
        case Write(path) if path == POLICY_FILE and case.edit.is_link:
            return Refuse(path, "the policy cannot be a symlink", "Put the real file there.")
        case Write(path, target) if case.edit.is_link and not is_valid(target):
            return Refuse(path, "no symlink can have that target", "")
        case Append(path):
            return not_a_text(path, bytes(case.committed()))
        case Restat(path, meta, xattr) if xattr or meta.mode is not None:
            return Refuse(path, "a symlink has no mode or extended attributes", "")
    return None


def not_a_text(path: str, target: bytes) -> Refuse:
    cause = f"it is a symlink to {visible(paths.decode(target))}"
    return Refuse(path, cause, "Name the file that it leads to.")


def by_familiar(case: Case) -> Kept | Hold | Refuse:
    edit, surface, name = case.edit, case.surface, paths.split(case.edit.path)[1]
    if case.rule.tier is Tier.PROTECTED:
        advice = f"The owner can, with `wardfs apply -- ln -sfn TARGET {argument(edit.path)}`."
        return Refuse(edit.path, f"it is protected, and {_ONLY_THE_OWNER}", advice)
    if isinstance(edit, Restat) and surface:
        is_its_own = edit.meta.uid in (None, surface.uid) and edit.meta.gid in (None, surface.gid)
        return Kept() if is_its_own and not case.trouble else Refuse(edit.path, _ONLY_THE_OWNER, "")
    if not case.trouble and case.returns():
        return Kept()
    if not surface and (scratch_name(name) or _PASSING.fullmatch(name)):
        advice = "A temporary one cannot be proposed. To change a symlink, ask the owner."
        return Refuse(edit.path, _ONLY_THE_OWNER, advice)
    replaces = surface and isinstance(edit, Write) and not edit.is_link
    advice = "To change the text, write to the file that the link leads to." if replaces else ""
    return Hold(edit.path, _ONLY_THE_OWNER, advice)
