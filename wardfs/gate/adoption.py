"""Bringing files under guard, and letting them go, when a policy comes into force."""

import os
import stat
from collections.abc import Callable, Iterator, Set
from dataclasses import replace

from coven_threads import Channel
from wardfs.errors import BadInput
from wardfs.gate.change import Change, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.moves import meta_of
from wardfs.policy import POLICY_FILE, Policy
from wardfs.store.permit import Edit, Release, Write
from wardfs.store.store import Store
from wardfs.store.vault import Vault
from wardfs.text import size, visible

_BATCH_BYTES = 32 << 20
_BATCH_FILES = 500


def unguardable(policy: Policy, path: str, found: os.stat_result) -> str | None:
    """Why this policy cannot be kept while this stands at `path`."""
    name, guarded = visible(path), policy.rule(path).guarded
    # The lowest tier wins, so a further rule cannot free it.
    or_else = "move it away, or have a ward.toml whose rules do not cover it"
    if stat.S_ISLNK(found.st_mode) and (guarded or policy.leads_to_surface(path)):
        return (
            f"{name} is a symlink, and {'is guarded' if guarded else 'may lead to guarded files'}: "
            "a write to its target would go round the guard. Put the real "
            f"{'file' if guarded else 'folder'} there, {or_else}."
        )
    if not guarded or stat.S_ISDIR(found.st_mode):
        return None
    if not stat.S_ISREG(found.st_mode):
        return f"{name} is guarded, but is not a regular file. Delete it, {or_else}."
    if found.st_size > policy.limits.surface_bytes:
        return (
            f"{name} has {size(found.st_size)}, and a guarded file may have at most "
            f"{size(policy.limits.surface_bytes)}. Raise max_surface_bytes under [wardfs], "
            f"{or_else}."
        )
    return None


def adopt_all(
    store: Store,
    policy: Policy,
    writer: Writer,
    done: Callable[[int], None],
    *,
    imported: str | None = None,
) -> Gate:
    """The first commit of a new ward. `done` is told of each file's bytes.

    `imported` says where the files came from, if that is a `.weave` file.
    """
    gate = Gate(store, policy)
    change = Change((), writer, event="adopt", adopts=True)
    if imported:
        gate.channel = Channel.SERIALIZATION
        change = replace(change, event="import", reason=imported)
    batch: list[Write] = []
    carried = 0
    for edit in _arrivals(store.vault, policy, lambda path, found: True):
        batch.append(edit)
        carried += len(edit.data)
        done(len(edit.data))
        if carried > _BATCH_BYTES or len(batch) >= _BATCH_FILES:
            gate.submit(replace(change, edits=tuple(batch)))
            batch, carried = [], 0
    if batch:
        gate.submit(replace(change, edits=tuple(batch)))
    store.settle()
    return gate


def under(gate: Gate, policy: Policy, edited: Set[str], outdated: Set[str]) -> list[Edit]:
    """What else changes when `policy` takes the place of the one in force, beside `edited`."""
    store = gate.store
    store.settle()
    for _ in gate.inspector.sweep(deep=False):
        pass
    for path, trouble in store.tensions.items():
        if path != POLICY_FILE and not policy.rule(path).guarded:
            raise BadInput(
                f"The new policy would leave {visible(path)} unguarded, but it must be mended "
                f"first: {trouble.message}. `wardfs status` says how."
            )

    def is_free_now(path: str, found: os.stat_result) -> bool:
        if path in edited or path in outdated:
            return False
        return not store.catalog.get(path) and not gate.is_planted(path, found)

    staying = (surface.path for surface in store.catalog if surface.path not in edited)
    edits: list[Edit] = [Release(path) for path in staying if not policy.rule(path).guarded]
    carried = 0
    for edit in _arrivals(store.vault, policy, is_free_now):
        edits.append(edit)
        if (carried := carried + len(edit.data)) > policy.limits.staged_bytes:
            raise BadInput(
                f"The new policy would bring over {size(policy.limits.staged_bytes)} under guard "
                "at once. Do it in steps, or raise max_staged_bytes under [wardfs]."
            )
    return edits


def _arrivals(
    vault: Vault, policy: Policy, wanted: Callable[[str, os.stat_result], bool]
) -> Iterator[Write]:
    for path, found in vault.walk("", policy.leads_to_surface):
        if stat.S_ISDIR(found.st_mode) or not wanted(path, found):
            continue
        if why := unguardable(policy, path, found):
            raise BadInput(why)
        if policy.rule(path).guarded:
            yield Write(path, vault.read(path, found.st_size), meta_of(found))
