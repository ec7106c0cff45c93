"""Clears away what is left of a skill that was rejected or deleted."""

import stat
from collections.abc import Iterable
from contextlib import suppress

from wardfs import paths
from wardfs.errors import WardError
from wardfs.gate import placeholders
from wardfs.gate.change import Change, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.gate.rules import names
from wardfs.store.events.ledger import DAEMON
from wardfs.store.permit import Remove
from wardfs.store.store import Store


def clear(store: Store, gate: Gate, files: Iterable[str], landed: Landed) -> Landed:
    """Remove the empty folders that were made for these files of skills, and add that to `landed`.

    A skill that has no text at all goes whole, with its empty files, unless more of it waits.
    """
    of_skills = [path for path in files if names.skill_of(path)]
    waiting = [each.path for each in store.proposals.pending()] if of_skills else []
    for skill in sorted({skill for path in of_skills if (skill := names.skill_of(path))}):
        if any(paths.is_within(path, skill) for path in waiting):
            continue
        _remove_placeholders(store, gate, skill, landed)
        if store.catalog.names_in(skill):
            folders = {
                f for p in of_skills for f in paths.folders_of(p) if paths.is_within(f, skill)
            }
        else:
            folders = {skill, *_folders_in(store, skill)}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # it is not empty
                store.mirror.remove_folder(folder)
                landed.removed_folders.append(folder)
    return landed


def _remove_placeholders(store: Store, gate: Gate, skill: str, landed: Landed) -> None:
    left = list(store.catalog.below(skill))
    if not left or not all(placeholders.is_placeholder(store, each) for each in left):
        return
    change = Change(tuple(Remove(each.path) for each in left), Writer(DAEMON))
    with suppress(WardError):  # the decision stands, whatever becomes of these
        if gate.would_land(change):
            landed.removed += (edit.path for edit in gate.submit(change).edits)


def _folders_in(store: Store, skill: str) -> list[str]:
    with suppress(OSError):
        found = store.vault.walk(skill, lambda _: True)
        return [path for path, status in found if stat.S_ISDIR(status.st_mode)]
    return []
