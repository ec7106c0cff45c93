"""Setting tension by the principal's word: snap, repair and reweave."""

from dataclasses import replace
from pathlib import Path

from blake3 import blake3

from coven_threads import Snapped
from wardfs import paths
from wardfs.errors import Refused, WardError
from wardfs.gate.change import Change, Order
from wardfs.gate.integrity import strands
from wardfs.gate.landed import Landed
from wardfs.gate.moves import as_found, can_be_surface, is_guarded
from wardfs.messages import requests, views
from wardfs.operations import batching
from wardfs.operations.call import Call, Done, changed
from wardfs.operations.editing import land, no_surface
from wardfs.policy import POLICY_FILE, Policy
from wardfs.store.catalog import Surface
from wardfs.store.permit import Meta, Write
from wardfs.store.store import Store
from wardfs.text import argument, visible


def snap(call: Call, command: requests.Snap) -> Done:
    """Make a file read-only."""
    store, gate, path = call.store, call.gate, command.path
    if not store.catalog.get(path):
        raise no_surface(store, gate.policy, path)
    gate.inspector.snap(path, call.writer, command.reason)
    return changed(store, Landed(), path)


def repair(call: Call, command: requests.Repair | views.Adopt) -> Done:
    """Undo what was done to a file behind the mount, or adopt it."""
    gate, store, path = call.gate, call.store, command.path
    gate.inspector.glance(path)
    gate.inspector.inspect(path)
    surface, trouble = store.catalog.get(path), store.tensions.get(path)
    if trouble is None:
        if surface is None:
            raise no_surface(store, gate.policy, path)
        return changed(store, Landed(), path)
    if isinstance(trouble.tension, Snapped):
        raise Refused(
            f"{visible(path)} is past repair: {trouble.message}.\n"
            f"Start it afresh with `wardfs reweave {argument(path)} --reason ...`."
        )
    if isinstance(command, views.Adopt) or command.adopt:
        found = _as_found(store, gate.policy, path, surface)
        if isinstance(command, views.Adopt) and command.hash != blake3(found.data).hexdigest():
            raise Refused(f"{visible(path)} has changed again since it was shown. Look again.")
        order = Order("repair", views.ADOPTED)
        return changed(store, land(store, gate, Change((found,), call.writer, order)), path)
    if surface:
        return _restore(call, surface, Order("repair"))
    kept = store.mirror.set_aside(path)
    _forget_planted(call, path, kept)
    return changed(store, Landed(), path, kept)


def reweave(call: Call, command: requests.Reweave) -> Done:
    """Give a file new threads, and its last version that can be trusted."""
    if (surface := call.store.catalog.get(command.path)) is None:
        raise no_surface(call.store, call.gate.policy, command.path)
    call.gate.inspector.inspect(command.path)
    return _restore(call, surface, Order("reweave", command.reason))


def repair_many(call: Call, command: views.RepairMany) -> Done:
    """Mend each of these files that is damaged. What stood in the vault is kept, never adopted."""
    store, commits, left = call.store, list[Landed](), dict[str, str]()
    # The ledger's record of a new policy ends a request, so ward.toml goes last.
    for path in sorted(set(command.paths), key=lambda each: (each == POLICY_FILE, each)):
        if left:  # the ledger allows one refusal, at a request's end
            left[path] = "the run stopped before it"
            continue
        try:
            call.gate.inspector.inspect(path)
            if trouble := store.tensions.get(path):
                done = (
                    reweave(call, requests.Reweave(path=path, reason=command.reason))
                    if isinstance(trouble.tension, Snapped)
                    else repair(call, requests.Repair(path=path))
                )
                commits.append(done.landed or Landed())
        except (WardError, OSError) as error:
            left[path] = str(error)
    return batching.answer(commits, left)


def _restore(call: Call, surface: Surface, order: Order) -> Done:
    """Put the file back, and keep what stood there: it may be the only copy of something."""
    gate, store, path = call.gate, call.store, surface.path
    edit = strands.trusted_write(store, surface)
    differs = strands.vault_fault(store, surface) or path in store.bodies.unvouched
    kept = store.mirror.set_aside(path) if differs else None
    for folder in paths.folders_of(path):
        if kept and store.tensions.get(folder) and not store.catalog.get(folder):
            _forget_planted(call, folder, kept)  # a link stood in the folder's place
    change = Change((edit,), call.writer, replace(order, set_aside=str(kept) if kept else None))
    return changed(store, land(store, gate, change), path, kept)


def _forget_planted(call: Call, path: str, kept: Path | None) -> None:
    store, reason = call.store, "what was planted is set aside"
    entry = call.writer.entry("repair", "permitted", reason, call.gate.channel, path=path)
    if kept:
        entry = replace(entry, detail={**entry.detail, "set_aside": str(kept)})
    with store.db.transaction():
        store.tensions.delete(path)
        store.ledger.append(entry)
    store.tensions.drop(path)


def _as_found(store: Store, policy: Policy, path: str, surface: Surface | None) -> Write:
    found = store.vault.lstat(path)
    if found is None or not can_be_surface(found) or not is_guarded(policy, path, found):
        raise Refused(
            f"The vault has no regular file or symlink at {visible(path)} to adopt. "
            f"Run `wardfs repair {argument(path)}` without --adopt."
        )
    edit = as_found(store.vault, path, found, policy.limits.surface_bytes + 1)
    return replace(edit, meta=Meta()) if surface and not edit.is_link else edit
