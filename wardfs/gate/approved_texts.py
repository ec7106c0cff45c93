"""Finds out, for `allow_approved_texts`, whether an edit brings back what the owner approved."""

import posixpath
from collections.abc import Iterator
from typing import Any

from blake3 import blake3

from wardfs import paths
from wardfs.gate.change import PRINCIPAL
from wardfs.gate.rules import returning
from wardfs.store.permit import Edit, Remove, Write
from wardfs.store.store import Store

_MOST_EVENTS = 200  # of the owner's, on one file


def brings_back(store: Store, edit: Edit) -> bool:
    """Would the edit leave its file, or the lack of one, as the owner has had it before?"""
    if not isinstance(edit, Write | Remove):
        return False
    wanted = (blake3(edit.data).hexdigest(), edit.is_link) if isinstance(edit, Write) else None
    own = _owners_events(store, edit.path)
    if wanted in returning.approved(own, is_whole=len(own) < _MOST_EVENTS):
        return True
    if wanted is None or any(map(returning.is_on_purpose, own)):
        return False
    return any(
        wanted in returning.approved(_owners_events(store, path), is_whole=False)
        for path in _originals(store, edit.path)
    )


def _originals(store: Store, path: str) -> Iterator[str]:
    """If the file is in a git worktree inside the ward, its name in the main tree."""
    for folder in paths.folders_of(path):
        if store.vault.lstat(posixpath.join(folder, ".git")):
            yield path[len(folder) + 1 :]


def _owners_events(store: Store, path: str) -> list[dict[str, Any]]:
    """The owner's commits to a file. An approval of a text that they edited counts as a write."""
    closings = store.ledger.naming(path, "amended")
    edited = {each["proposal"] for each in closings if "edited" in each["detail"]["amended"]}
    return [
        each | {"event": "write"} if each.get("proposal") in edited else each
        for each in store.ledger.commits_by(PRINCIPAL, path, _MOST_EVENTS)
    ]
