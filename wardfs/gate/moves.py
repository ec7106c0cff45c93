"""What a rename would leave, as edits: the result is judged, not the route."""

import os
import stat
from collections.abc import Iterator
from dataclasses import replace

from wardfs import meanwhile, paths
from wardfs.errors import OverLimit
from wardfs.gate.decision import Refuse
from wardfs.gate.integrity.tension import is_planted
from wardfs.policy import Policy
from wardfs.store.files.vault import Vault
from wardfs.store.modes import LINK_MODE
from wardfs.store.permit import Edit, Meta, Move, Remove, Write
from wardfs.store.store import Store
from wardfs.text import size, visible


def edits_of(store: Store, policy: Policy, move: Move) -> tuple[Edit, ...] | Refuse:
    """The edits that a move makes, removals first. There are none if only free files move."""
    ways = [(move.source, move.target)] + [(move.target, move.source)] * move.exchange
    edits: dict[str, Edit] = {}
    carried = 0
    for source, target in ways:
        for step in _carry(store, policy, source, target):
            if isinstance(step, Refuse):
                return step
            if isinstance(step, Write):
                edits[step.path] = step
                carried += len(step.data)
            else:
                edits.setdefault(step.path, step)
            if carried > policy.limits.staged_bytes:
                limit = size(policy.limits.staged_bytes)
                cause = f"the move would carry over {limit} of guarded files"
                return Refuse(source, cause, "Move it in parts.", OverLimit)
    # What takes the place of a symlink that stands for a folder may itself be free there.
    if edits and store.catalog.is_link(move.target):
        edits.setdefault(move.target, Remove(move.target))
    return tuple(sorted(edits.values(), key=lambda edit: isinstance(edit, Write)))


def arrival(
    store: Store, policy: Policy, source: str, target: str, *, copies: bool = False
) -> Write | Refuse:
    """The file at `source` as the new content of the guarded name `target`."""
    if surface := store.catalog.get(source):
        meta = Meta(surface.mode, surface.uid, surface.gid, surface.atime, surface.mtime)
        data = meanwhile.frozen(store.bodies.of(surface).data)
        return Write(target, data, meta, moved_from=None if copies else source)
    with store.vault.opened(source, os.O_PATH) as pinned:
        found = os.fstat(pinned)
    if not can_be_surface(found):
        return not_a_file(target)
    if found.st_nlink > 1 and not copies:
        cause = f"{visible(source)} has other hard links, which would be a way round the guard"
        return Refuse(target, cause, "Copy the file there instead.")
    # One byte past the limit is enough for the gate to refuse it.
    return replace(
        as_found(store.vault, source, found, policy.limits.surface_bytes + 1), path=target
    )


def can_be_surface(found: os.stat_result) -> bool:
    return stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)


def as_found(vault: Vault, path: str, found: os.stat_result, limit: int) -> Write:
    """The edit that would commit a file or a symlink of the vault as it stands."""
    data = vault.read(path, limit, is_link=stat.S_ISLNK(found.st_mode))
    return Write(path, data, meta_of(found))


def is_guarded(policy: Policy, path: str, found: os.stat_result) -> bool:
    """Would this be guarded at `path`? A symlink is so on the way to a guarded name too."""
    return policy.rule(path, is_link=stat.S_ISLNK(found.st_mode)).guarded


def is_full_folder(store: Store, path: str) -> bool:
    return bool(store.catalog.names_in(path) or store.vault.names(path))


def has_room(store: Store, move: Move) -> bool:
    """Would the kernel allow this rename? It is for one that does not come through it."""
    folder = store.vault.lstat(paths.split(move.target)[0])
    if folder is None or not stat.S_ISDIR(folder.st_mode) or is_full_folder(store, move.target):
        return False
    source, target = store.vault.lstat(move.source), store.vault.lstat(move.target)
    if source is None or target is None:
        return source is not None
    # A free file has no history, so it is not overwritten on the strength of an old request.
    if stat.S_ISDIR(source.st_mode):
        return stat.S_ISDIR(target.st_mode)
    return store.catalog.get(move.target) is not None


def meta_of(found: os.stat_result) -> Meta:
    mode = LINK_MODE if stat.S_ISLNK(found.st_mode) else stat.S_IMODE(found.st_mode)
    return Meta(mode, found.st_uid, found.st_gid, found.st_atime_ns, found.st_mtime_ns)


def not_a_file(path: str) -> Refuse:
    return Refuse(
        path,
        "a guarded name cannot be a special file",
        "Write a regular file there instead.",
    )


def _carry(store: Store, policy: Policy, source: str, target: str) -> Iterator[Edit | Refuse]:

    def moved(path: str) -> str:
        return target + path[len(source) :]

    single = store.catalog.get(source)
    for surface in [single] if single else store.catalog.below(source):
        yield Remove(surface.path, moved(surface.path))
        if policy.rule(moved(surface.path), is_link=surface.is_link).guarded:
            yield arrival(store, policy, surface.path, moved(surface.path))

    def matters(folder: str) -> bool:
        return policy.may_hold_surface(folder) or policy.may_hold_surface(moved(folder))

    top = None if single else store.vault.lstat(source)
    if top is None:
        return
    is_folder = stat.S_ISDIR(top.st_mode)
    if is_folder and not matters(source):
        return
    for path, found in store.vault.walk(source, matters) if is_folder else [(source, top)]:
        if stat.S_ISDIR(found.st_mode) or store.catalog.get(path):
            continue
        if is_planted(store, policy, path, found):
            cause = f"{visible(path)} was put in the vault behind the mount"
            yield Refuse(source, cause, "The owner must run `wardfs repair` on it first.")
        elif is_guarded(policy, moved(path), found):
            yield arrival(store, policy, path, moved(path))
