"""The principal's own changes. The daemon has checked the signature; the gate still judges."""

import stat
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import replace

from wardfs import paths
from wardfs.errors import BadInput, Refused
from wardfs.gate import adoption
from wardfs.gate.change import Change, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.gate.rules import invariants
from wardfs.policy import POLICY_FILE, Policy, load
from wardfs.policy.losses import losses
from wardfs.store.permit import Meta, Remove, Write
from wardfs.text import visible


def put(gate: Gate, writer: Writer, path: str, data: bytes, base: str | None) -> Landed:
    """`base` is the hash of the version that was edited: "" for none, None for any."""
    surface = gate.store.catalog.get(path)
    if not gate.policy.rule(path).guarded:
        raise BadInput(f"{visible(path)} is not guarded. Write it in the folder, as any file.")
    if base is not None and base != (surface.hash.hex() if surface else ""):
        raise Refused(f"{visible(path)} was not changed: it has changed since you opened it.")
    meta = Meta() if surface else owned_like_folder(gate, path)
    return land(gate, Change((Write(path, data, meta),), writer))


def remove(gate: Gate, writer: Writer, path: str) -> Landed:
    """A file, or all the guarded files of a folder."""
    catalog = gate.store.catalog
    if path == POLICY_FILE:
        raise Refused(
            "ward.toml was not deleted: a ward needs its policy. `wardfs unprotect` ends the guard."
        )
    doomed = [path] if catalog.get(path) else [surface.path for surface in catalog.below(path)]
    if not doomed:
        raise no_surface(gate, path)
    return land(gate, Change(tuple(map(Remove, doomed)), writer), prune=path)


def no_surface(gate: Gate, path: str) -> BadInput:
    found = gate.store.vault.lstat(path)
    if found and stat.S_ISDIR(found.st_mode):
        return BadInput(
            f"{visible(path)} is a folder. Name a guarded file; `wardfs status` lists them."
        )
    if gate.policy.rule(path).guarded or found is None:
        return BadInput(f"There is no guarded file {visible(path)}. `wardfs status` lists them.")
    return BadInput(f"{visible(path)} is not guarded. `wardfs explain` says why.")


def owned_like_folder(gate: Gate, path: str, mode: int | None = None) -> Meta:
    """A daemon run by root must not make a file that the familiar cannot then append to."""
    folders = (gate.store.vault.lstat(each) for each in (*paths.folders_of(path), ""))
    found = next(each for each in folders if each is not None)
    return Meta(mode, found.st_uid, found.st_gid)


def land(
    gate: Gate,
    change: Change,
    along: Callable[[], None] | None = None,
    prune: str | None = None,
    outdated: Set[str] = frozenset(),
) -> Landed:
    """Submit it, with all that a new ward.toml brings. Empty folders within `prune` go too.

    The free files in `outdated` are about to be replaced or removed, and so are not adopted.
    """
    store, own, policy = gate.store, change.edits, None
    warnings: list[str] = []
    for edit in own:
        if edit.path == POLICY_FILE and isinstance(edit, Write):
            policy = load(edit.data, max_bytes=gate.policy.limits.policy_bytes)
            further = adoption.under(gate, policy, {each.path for each in own}, outdated)
            change = replace(change, edits=(*own, *further), adopts=True)
            warnings = [*policy.warnings, *losses_under(gate, policy)]
    existed = {edit.path for edit in own if store.catalog.get(edit.path)}
    folders = sorted({each for edit in own for each in paths.folders_of(edit.path)}, reverse=True)
    had = {folder for folder in folders if _is_folder(gate, folder)}
    permit = gate.submit(change, along, policy)
    if any(edit.path in invariants.SOURCES for edit in own):
        warnings += invariants.warnings(store, gate.policy)
    for folder in folders:
        if prune is not None and paths.is_within(folder, prune):
            with suppress(OSError):
                store.mirror.remove_folder(folder)
    has = {folder for folder in folders if _is_folder(gate, folder)}
    done = [edit.path for edit in permit.edits[: len(own)]]
    return Landed(
        created=[path for path in done if path not in existed],
        changed=[path for path in done if path in existed and store.catalog.get(path)],
        removed=[path for path in done if not store.catalog.get(path)],
        created_folders=sorted(has - had),
        removed_folders=sorted(had - has),
        reclassified=[edit.path for edit in permit.edits[len(own) :]],
        new_policy=policy is not None,
        warnings=tuple(warnings),
    )


def losses_under(gate: Gate, policy: Policy) -> list[str]:
    return losses(gate.policy, policy, (surface.path for surface in gate.store.catalog))


def _is_folder(gate: Gate, path: str) -> bool:
    found = gate.store.vault.lstat(path)
    return found is not None and stat.S_ISDIR(found.st_mode)
