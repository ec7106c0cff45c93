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
from wardfs.gate.moves import as_found, can_be_surface, is_guarded
from wardfs.policy import POLICY_FILE, Policy
from wardfs.policy.schema import DialectA
from wardfs.store.events.ledger import Entry
from wardfs.store.files.vault import Vault
from wardfs.store.permit import Edit, Release, Write
from wardfs.store.store import Store
from wardfs.text import size, visible


def unguardable(policy: Policy, path: str, found: os.stat_result) -> str | None:
    """Why this policy cannot be kept while this stands at `path`."""
    name = visible(path)
    # The lowest tier wins, so a further rule cannot free it.
    or_else = "move it away, or have a ward.toml whose rules do not cover it"
    if stat.S_ISLNK(found.st_mode) and path == POLICY_FILE:
        return f"{name} is a symlink, and the policy cannot be one. Put the real file there."
    if not is_guarded(policy, path, found) or stat.S_ISDIR(found.st_mode):
        return None
    if not can_be_surface(found):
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

    def stays_guarded(path: str) -> bool:
        return policy.rule(path, is_link=store.catalog.is_link(path)).guarded

    for path, trouble in store.tensions.items():
        if path != POLICY_FILE and not stays_guarded(path):
            raise BadInput(
                f"The new policy would leave {visible(path)} unguarded, but it must be mended "
                f"first: {trouble.message}. `wardfs status` says how."
            )

    def is_free_now(path: str, found: os.stat_result) -> bool:
        if path in edited or path in outdated:
            return False
        return not store.catalog.get(path) and not is_planted(store, old, path, found)

    staying = (surface.path for surface in store.catalog if surface.path not in edited)
    edits: list[Edit] = [Release(path) for path in staying if not stays_guarded(path)]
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
        if is_guarded(policy, path, found):
            yield as_found(vault, path, found, found.st_size)


def policy_entry(store: Store, threads: Threads, in_force: InForce, by: Writer) -> Entry:
    """The event that attests the policy in force, with a hash of the whole weave."""
    policy, surface = in_force.policy, store.catalog.get(POLICY_FILE)
    assert surface
    document = policy.document
    version = document.meta.version if isinstance(document, DialectA) else str(surface.version)
    rules = ((each.path, policy.rule(each.path, is_link=each.is_link)) for each in store.catalog)
    every = tuple(thread for path, rule in rules for thread in threads.of(path, rule))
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
