"""The principal's own changes. The daemon has checked the signature; the gate still judges."""

import stat
from collections.abc import Callable, Set
from contextlib import suppress

from wardfs import paths
from wardfs.errors import BadInput, Refused
from wardfs.gate.change import Change
from wardfs.gate.gate import Gate, policy_edit
from wardfs.gate.landed import Landed
from wardfs.gate.rules import invariants, links
from wardfs.messages import requests
from wardfs.operations.call import Call, Done, changed
from wardfs.policy import POLICY_FILE, Policy, load
from wardfs.policy.losses import losses
from wardfs.store.permit import Meta, Remove, Write
from wardfs.store.store import Store
from wardfs.text import visible


def put(call: Call, command: requests.Put) -> Done:
    """Write a file. `base` is the hash of what was edited: "" for no file, None for any."""
    store, gate, path = call.store, call.gate, command.path
    surface = store.catalog.get(path)
    if surface and surface.is_link:
        gate.refuse(
            call.writer, "write", links.not_a_text(path, bytes(store.bodies.of(surface).data))
        )
    if not gate.policy.rule(path).guarded:
        raise BadInput(f"{visible(path)} is not guarded. Write it in the folder, as any file.")
    if command.base not in (None, surface.hash.hex() if surface else ""):
        raise Refused(f"{visible(path)} was not changed: it has changed since you opened it.")
    meta = Meta() if surface else owned_like_folder(store, path)
    change = Change((Write(path, command.data, meta),), call.writer)
    return changed(store, land(store, gate, change), path)


def remove(call: Call, command: requests.Remove) -> Done:
    """Delete a file, or all the guarded files of a folder."""
    store, gate, catalog, path = call.store, call.gate, call.store.catalog, command.path
    if path == POLICY_FILE:
        raise Refused(
            "ward.toml was not deleted: a ward needs its policy. `wardfs unprotect` ends the guard."
        )
    doomed = [path] if catalog.get(path) else [surface.path for surface in catalog.below(path)]
    if not doomed:
        raise no_surface(store, gate.policy, path)
    change = Change(tuple(map(Remove, doomed)), call.writer)
    return changed(store, land(store, gate, change, prune=path), path)


def no_surface(store: Store, policy: Policy, path: str) -> BadInput:
    found = store.vault.lstat(path)
    if found and stat.S_ISDIR(found.st_mode):
        return BadInput(
            f"{visible(path)} is a folder. Name a guarded file; `wardfs status` lists them."
        )
    if policy.rule(path).guarded or found is None:
        return BadInput(f"There is no guarded file {visible(path)}. `wardfs status` lists them.")
    return BadInput(f"{visible(path)} is not guarded. `wardfs explain` says why.")


def owned_like_folder(store: Store, path: str, mode: int | None = None) -> Meta:
    """The owner for a new file: its folder's, so that the familiar can append to it."""
    folders = (store.vault.lstat(each) for each in (*paths.folders_of(path), ""))
    found = next(each for each in folders if each is not None)
    return Meta(mode, found.st_uid, found.st_gid)


def land(
    store: Store,
    gate: Gate,
    change: Change,
    along: Callable[[], None] | None = None,
    prune: str | None = None,
    outdated: Set[str] = frozenset(),
) -> Landed:
    """Submit a change, and say what it did. Empty folders within `prune` go too."""
    own, old = change.edits, gate.policy
    were_guarded = [surface.path for surface in store.catalog] if policy_edit(own) else []
    existed = {edit.path for edit in own if store.catalog.get(edit.path)}
    folders = sorted({each for edit in own for each in paths.folders_of(edit.path)}, reverse=True)
    had = {folder for folder in folders if _is_folder(store, folder)}
    permit = gate.submit(change, along, outdated)
    new = gate.policy
    warnings = [] if new is old else [*new.warnings, *losses(old, new, were_guarded)]
    if any(edit.path in invariants.SOURCES for edit in own):
        warnings += invariants.warnings(store.trusted_text_of, gate.policy)
    for folder in folders:
        if prune is not None and paths.is_within(folder, prune):
            with suppress(OSError):
                store.mirror.remove_folder(folder)
    has = {folder for folder in folders if _is_folder(store, folder)}
    done = [edit.path for edit in permit.edits[: len(own)]]
    return Landed(
        created=[path for path in done if path not in existed],
        changed=[path for path in done if path in existed and store.catalog.get(path)],
        removed=[path for path in done if not store.catalog.get(path)],
        created_folders=sorted(has - had),
        removed_folders=sorted(had - has),
        reclassified=[edit.path for edit in permit.edits[len(own) :]],
        new_policy=new is not old,
        warnings=tuple(warnings),
    )


def _is_folder(store: Store, path: str) -> bool:
    found = store.vault.lstat(path)
    return found is not None and stat.S_ISDIR(found.st_mode)


def policy_losses(call: Call, query: requests.Losses) -> Done:
    policy = load(query.data, max_bytes=call.gate.policy.limits.policy_bytes)
    return Done(losses(call.gate.policy, policy, (surface.path for surface in call.store.catalog)))
