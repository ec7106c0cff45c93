"""Bringing files under guard, and letting them go, when a policy comes into force."""

import os
import stat
from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from uuid import UUID

import coven_threads as core
from wardfs.errors import BadInput
from wardfs.gate.change import Writer
from wardfs.gate.in_force import InForce
from wardfs.gate.integrity.tension import Inspector, is_planted
from wardfs.gate.integrity.threads import Threads
from wardfs.gate.moves import meta_of
from wardfs.policy import POLICY_FILE, Policy
from wardfs.policy.schema import DialectA
from wardfs.store.events.ledger import Entry
from wardfs.store.files.vault import Vault
from wardfs.store.permit import Edit, Release, Write
from wardfs.store.store import Store
from wardfs.text import size, visible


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


def under(
    store: Store,
    inspector: Inspector,
    old: Policy,
    policy: Policy,
    edited: Set[str],
    outdated: Set[str],
) -> list[Edit]:
    """What else changes when `policy` takes the place of `old`, beside `edited`."""
    store.settle()
    for _ in inspector.sweep(deep=False):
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
        return not store.catalog.get(path) and not is_planted(store, old, path, found)

    staying = (surface.path for surface in store.catalog if surface.path not in edited)
    edits: list[Edit] = [Release(path) for path in staying if not policy.rule(path).guarded]
    carried = 0
    for edit in arrivals(store.vault, policy, is_free_now):
        edits.append(edit)
        if (carried := carried + len(edit.data)) > policy.limits.staged_bytes:
            raise BadInput(
                f"The new policy would bring over {size(policy.limits.staged_bytes)} under guard "
                "at once. Do it in steps, or raise max_staged_bytes under [wardfs]."
            )
    return edits


def arrivals(
    vault: Vault, policy: Policy, wanted: Callable[[str, os.stat_result], bool]
) -> Iterator[Write]:
    for path, found in vault.walk("", policy.may_hold_surface):
        if stat.S_ISDIR(found.st_mode) or not wanted(path, found):
            continue
        if why := unguardable(policy, path, found):
            raise BadInput(why)
        if policy.rule(path).guarded:
            yield Write(path, vault.read(path, found.st_size), meta_of(found))


def policy_entry(store: Store, threads: Threads, in_force: InForce, by: Writer) -> Entry:
    """The event that attests the policy in force, with a hash of the whole weave."""
    policy, surface = in_force.policy, store.catalog.get(POLICY_FILE)
    assert surface
    document = policy.document
    version = document.meta.version if isinstance(document, DialectA) else str(surface.version)
    every = tuple(t for s in store.catalog for t in threads.of(s.path, policy.rule(s.path)))
    weave = core.Weave(UUID(int=0), UUID(int=0), every, core.SurfaceBySurface())  # ids are unhashed
    entry = by.entry(
        "policy",
        "permitted",
        "it is in force",
        in_force.channel,
        path=POLICY_FILE,
        ward_version=version,
        ward_hash=weave.hash.hex(),
    )
    return replace(entry, version=surface.version)
