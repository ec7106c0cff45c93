"""What is wrong with a store, and what a new one would be made of."""

import os
import stat
from contextlib import closing, suppress

from blake3 import blake3
from pydantic import BaseModel

from wardfs.errors import BadInput, NewerStore, Refused, StoreBroken
from wardfs.gate.adoption import unguardable
from wardfs.gate.gate import Gate
from wardfs.gate.moves import is_guarded
from wardfs.home import Record
from wardfs.operations.verify import problems
from wardfs.policy import POLICY_FILE, Limits, Policy, PolicyError, load
from wardfs.setup.protect import Stage
from wardfs.store.catalog import Surface
from wardfs.store.failures import WAY_BACK
from wardfs.store.files.vault import Vault
from wardfs.store.salvage import Salvage
from wardfs.store.store import Store
from wardfs.text import visible


class RebuildPlan(BaseModel):
    """What a rebuild would do. Each guarded file is in one of the first four lists."""

    damage: str
    checked: list[str] = []  # the vault has the committed version
    restored: list[str] = []  # only the old store has it
    unchecked: list[str] = []  # nothing says whether the vault's file was committed
    lost: list[str] = []
    set_aside: list[str] = []  # in the vault, and known not to be committed
    snapped: list[str] = []
    proposals: list[int] = []  # whose texts are saved as plain files
    dropped_keys: list[str] = []
    old_store: str | None = None  # the folder that it is moved to


def damage(record: Record, stage: Stage) -> str:
    """The first sign of damage. A sound store is refused: a rebuild would lose its history."""
    try:
        with closing(Store(record.state)) as store, store.suspected():
            if flaw := store.db.first_flaw():
                return f"SQLite says: {flaw}"
            advance = stage("Checking", problems.steps(store))
            for problem in problems.problems(store, Gate(store)):
                advance(1)
                if problem and problem != problems.UNERASED and not _is_a_tension(store, problem):
                    return _short(problem)
    except NewerStore:
        raise
    except StoreBroken as error:
        return _short(str(error))
    raise Refused(
        f"The store of {visible(str(record.directory))} is sound, and a rebuild would lose its "
        "history. Nothing was changed. If a file is frayed or snapped, `wardfs status` says how "
        "to mend it."
    )


def make(record: Record, old: Salvage, vault: Vault, why: str) -> tuple[RebuildPlan, Policy]:
    plan = RebuildPlan(damage=why)
    for path, surface in sorted(old.surfaces.items()):
        if _has_committed(vault, surface):
            plan.checked.append(path)
        elif old.text_of(surface) is not None:
            plan.restored.append(path)
            plan.set_aside += [path] if vault.lstat(path) else []
    policy, settled = _policy(record, plan, old, vault), {*plan.checked, *plan.restored}
    for path, found in vault.walk("", policy.may_hold_surface):
        if path not in settled and not stat.S_ISDIR(found.st_mode):
            is_planted = old.is_complete and path not in old.surfaces and path != POLICY_FILE
            if unguardable(policy, path, found) or (is_planted and is_guarded(policy, path, found)):
                plan.set_aside.append(path)
            elif is_guarded(policy, path, found):
                plan.unchecked.append(path)
    plan.lost = sorted(old.surfaces.keys() - settled - set(plan.unchecked))
    plan.snapped = [path for path in old.snapped if path in settled or path in plan.unchecked]
    plan.proposals = sorted({number for number, _, _ in old.proposed()})
    return plan, policy


def _is_a_tension(store: Store, problem: str) -> bool:
    return any(problem == trouble.message for _, trouble in store.tensions.items())


def _short(told: str) -> str:
    return told.removesuffix(WAY_BACK).rstrip(". ")


def _has_committed(vault: Vault, surface: Surface) -> bool:
    with suppress(OSError):
        found = vault.lstat(surface.path)
        if found and found.st_size == surface.size:
            data = vault.read(surface.path, surface.size, is_link=surface.is_link)
            return blake3(data).digest() == surface.hash
    return False


def _policy(record: Record, plan: RebuildPlan, old: Salvage, vault: Vault) -> Policy:
    known, most = old.surfaces.get(POLICY_FILE), Limits().policy_bytes
    if known and POLICY_FILE in (*plan.checked, *plan.restored):
        most = max(most, known.size)
    try:
        data = old.text_of(known) if known and POLICY_FILE in plan.restored else None
        return load(data or vault.read(POLICY_FILE, most + 1), max_bytes=most)
    except (OSError, PolicyError) as error:
        cause = os.strerror(error.errno or 0) if isinstance(error, OSError) else error
        raise BadInput(
            f"Nothing was changed: the ward has no usable {POLICY_FILE}.\n{cause}\n"
            f"Save a valid one as {visible(str(record.vault / POLICY_FILE))}, and try again."
        ) from error
