"""Setting tension by the principal's word: snap, repair and reweave."""

import stat
from dataclasses import dataclass, replace
from pathlib import Path

from blake3 import blake3

from coven_threads import Snapped
from wardfs import paths
from wardfs.errors import Refused
from wardfs.gate.change import Change, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.integrity import strands
from wardfs.gate.landed import Landed
from wardfs.gate.moves import meta_of
from wardfs.gate.rules.decide import entry_for
from wardfs.operations.editing import land, no_surface
from wardfs.store.catalog import Surface
from wardfs.store.permit import Meta, Write
from wardfs.text import argument, visible


@dataclass(frozen=True, slots=True)
class Mended:
    landed: Landed
    set_aside: Path | None = None  # where what stood in the vault is now


def snap(gate: Gate, writer: Writer, path: str, reason: str | None) -> None:
    if not gate.store.catalog.get(path):
        raise no_surface(gate, path)
    entry = entry_for(Change((), writer), "snap", gate.channel, "permitted", reason)
    gate.inspector.snap(path, replace(entry, path=path))


def repair(
    gate: Gate, writer: Writer, path: str, *, adopt: bool, shown: str | None = None
) -> Mended | None:
    """None if there is nothing to mend. `shown` is the hash of the only bytes to adopt."""
    store = gate.store
    gate.inspector.glance(path)
    gate.inspector.inspect(path)
    surface, trouble = store.catalog.get(path), store.tensions.get(path)
    if trouble is None:
        if surface is None:
            raise no_surface(gate, path)
        return None
    if isinstance(trouble.tension, Snapped):
        raise Refused(
            f"{visible(path)} is past repair: {trouble.message}.\n"
            f"Start it afresh with `wardfs reweave {argument(path)} --reason ...`."
        )
    change = Change((), writer, event="repair", sets_tension=True)
    if adopt:
        edits = (_as_found(gate, path, surface),)
        if shown not in (None, blake3(edits[0].data).hexdigest()):
            raise Refused(f"{visible(path)} has changed again since it was shown. Look again.")
        reason = "the change made behind the mount is adopted"
        return Mended(land(gate, replace(change, edits=edits, reason=reason)))
    if surface:
        return _restore(gate, surface, change)
    kept = store.mirror.set_aside(path)
    _forget_planted(gate, change, path)
    return Mended(Landed(), kept)


def reweave(gate: Gate, writer: Writer, path: str, reason: str) -> Mended:
    if (surface := gate.store.catalog.get(path)) is None:
        raise no_surface(gate, path)
    gate.inspector.inspect(path)
    change = Change((), writer, event="reweave", reason=reason, sets_tension=True, new_threads=True)
    return _restore(gate, surface, change)


def _restore(gate: Gate, surface: Surface, change: Change) -> Mended:
    """What was put in the file's place may be the only copy of something, so it is kept."""
    store, path = gate.store, surface.path
    data = strands.last_trusted(store, surface)
    differs = strands.vault_fault(store, surface) or path in store.bodies.unvouched
    kept = store.mirror.set_aside(path) if differs else None
    for folder in paths.folders_of(path):
        if kept and store.tensions.get(folder) and not store.catalog.get(folder):
            _forget_planted(gate, change, folder)  # a link stood in the folder's place
    edits = (Write(path, data, Meta(mtime=surface.mtime)),)
    return Mended(land(gate, replace(change, edits=edits)), kept)


def _forget_planted(gate: Gate, change: Change, path: str) -> None:
    store = gate.store
    entry = entry_for(change, "repair", gate.channel, "permitted", "what was planted is set aside")
    with store.db.transaction():
        store.tensions.delete(path)
        store.ledger.append(replace(entry, path=path))
    store.tensions.drop(path)


def _as_found(gate: Gate, path: str, surface: Surface | None) -> Write:
    found = gate.store.vault.lstat(path)
    if found is None or not stat.S_ISREG(found.st_mode) or not gate.policy.rule(path).guarded:
        raise Refused(
            f"The vault has no regular file at {visible(path)} to adopt. "
            f"Run `wardfs repair {argument(path)}` without --adopt."
        )
    data = gate.store.vault.read(path, gate.policy.limits.surface_bytes + 1)
    return Write(path, data, Meta() if surface else meta_of(found))
