"""A new store for a ward, made from its vault. The damaged one is kept.

The new store is built in `rebuilding/`, from copies, so until it is whole the ward is as it was.
The plan is saved there last. The steps that follow can each be made twice.
"""

import errno
import json
import os
import stat
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import paths, signing
from wardfs.gate.moves import as_found
from wardfs.home import Record
from wardfs.messages import line
from wardfs.operations.adopting import adopt_all
from wardfs.policy import Policy
from wardfs.setup import rebuild_plan, transfer
from wardfs.setup.first_writer import founder
from wardfs.setup.protect import Stage, explained
from wardfs.setup.rebuild_plan import RebuildPlan
from wardfs.store import salvage, store
from wardfs.store.files.vault import Vault
from wardfs.store.modes import LINK_MODE
from wardfs.store.permit import Meta
from wardfs.store.salvage import Salvage
from wardfs.store.snapshot import DATABASE, KEY

# Is shown the plan and the fingerprints that the old store trusts. None stops the rebuild.
Agree = Callable[[RebuildPlan, list[str]], Ed25519PrivateKey | None]
Stages = Callable[[], AbstractContextManager[Stage]]

_NEW = "rebuilding"
_PLAN = "plan.json"
_OLD_FILES = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", KEY)


def rebuild(record: Record, agree: Agree, stages: Stages) -> RebuildPlan:
    with record.locked():
        if not is_interrupted(record):
            plan = _build(record, agree, stages)
            if plan.old_store is None:
                return plan
        with explained("No file is lost. Run the same command again to finish."):
            return _finish(record)


def is_interrupted(record: Record) -> bool:
    """Has one store left its place, with the new one whole?"""
    new = record.state / _NEW
    has_both = (new / DATABASE).exists() and (record.state / DATABASE).exists()
    return (new / _PLAN).exists() and not has_both


def _build(record: Record, agree: Agree, stages: Stages) -> RebuildPlan:
    with stages() as stage:
        why = rebuild_plan.damage(record, stage)
    record.vault.mkdir(exist_ok=True)
    with salvage.opened(record.state, record.id) as old, closing(Vault(record.vault)) as vault:
        plan, policy = rebuild_plan.make(record, old, vault, why)
        if (key := agree(plan, list(old.keys))) is None:
            return plan
        mine = signing.fingerprint(key.public_key())
        plan.dropped_keys = [public for name, public in old.keys.items() if name != mine]
        with explained("The ward is as it was."), stages() as stage, ExitStack() as undo:
            transfer.remove(record.state, _NEW)  # what a run that was killed has left
            undo.callback(transfer.remove, record.state, _NEW)
            (record.state / _NEW).mkdir(0o700)
            _copy(plan, old, vault, record.state / _NEW / "vault")
            _found(record, plan, policy, key, stage)
            _save(record, plan, old)
            undo.pop_all()
    return plan


def _copy(plan: RebuildPlan, old: Salvage, vault: Vault, copy: Path) -> None:
    restored = set(plan.restored)
    for path in (*plan.checked, *plan.unchecked, *restored):
        if path in restored:
            was = old.surfaces[path]
            data = old.text_of(was) or b""
            mode = LINK_MODE if was.is_link else was.mode & 0o777 | stat.S_IRUSR
            meta = Meta(mode, was.uid, was.gid, was.atime, was.mtime)
        else:
            found = vault.lstat(path)
            assert found
            edit = as_found(vault, path, found, found.st_size)
            data, meta = edit.data, edit.meta
        name = _written(copy, path, data, is_link=meta.mode == LINK_MODE)
        with suppress(PermissionError, OverflowError):
            os.chown(name, meta.uid or 0, meta.gid or 0, follow_symlinks=False)
        if meta.mode != LINK_MODE:
            os.chmod(name, meta.mode or 0)
        os.utime(name, ns=(meta.atime or 0, meta.mtime or 0), follow_symlinks=False)


def _written(top: Path, path: str, data: bytes, *, is_link: bool = False) -> bytes:
    for folder in paths.folders_of(path):
        if os.path.islink(transfer.at(top, folder)):  # only a damaged store can say so
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), folder)
    os.makedirs(transfer.at(top, paths.split(path)[0]), exist_ok=True)
    return transfer.create(top, path, data, is_link=is_link)


def _found(
    record: Record, plan: RebuildPlan, policy: Policy, key: Ed25519PrivateKey, stage: Stage
) -> None:
    new, reason = record.state / _NEW, f"the store was damaged: {plan.damage}"
    writer = founder(key, record.id, "rebuild", reason)
    sizes = [found.st_size for _, found in transfer.walk(new / "vault")]
    # What was committed before the limit was lowered stays guarded.
    policy.limits = replace(policy.limits, surface_bytes=max(policy.limits.surface_bytes, *sizes))
    store.create(new, record.id, [key.public_key()])
    with closing(store.Store(new)) as opened:
        detail = plan.model_dump(include={"restored", "unchecked", "lost", "set_aside"})
        opened.ledger.append(writer.entry("rebuild", "permitted", reason, **detail))
        gate = adopt_all(opened, policy, writer, stage("Recording", sum(sizes)))
        for path in filter(opened.catalog.get, plan.snapped):
            gate.inspector.snap(path, writer, "it was so before the rebuild")


def _save(record: Record, plan: RebuildPlan, old: Salvage) -> None:
    """Keep what can be saved of the old store. The last step that leaves the ward as it was."""
    new, stamp = record.state / _NEW, time.strftime("damaged-%Y%m%d-%H%M%S-")
    kept = Path(tempfile.mkdtemp(prefix=stamp, dir=new))
    for number, path, text in old.proposed():
        _written(kept / "proposals" / str(number), path, text)
    plan.old_store = str(record.state / kept.name)
    (new / f"{_PLAN}.new").write_bytes(line(plan))
    transfer.sync(new)
    (new / f"{_PLAN}.new").rename(new / _PLAN)


def _finish(record: Record) -> RebuildPlan:
    state, new = record.state, record.state / _NEW
    plan = RebuildPlan.model_validate(json.loads((new / _PLAN).read_bytes()))
    kept = state / Path(plan.old_store or "").name
    moves = [(new / kept.name, kept)]
    if (new / KEY).exists():
        moves += [(state / name, kept / name) for name in _OLD_FILES]
    for source, target in (*moves, (new / KEY, state / KEY), (new / DATABASE, state / DATABASE)):
        if os.path.lexists(source):
            transfer.sync(state)
            source.rename(target)
    transfer.sync(state)
    with closing(store.Store(state)) as opened:
        for path in (*plan.set_aside, *plan.restored):
            opened.mirror.set_aside(path)
        for path in filter(opened.catalog.get, plan.restored):
            opened.catch_up(path)
    transfer.sync(state)
    (new / _PLAN).unlink()
    transfer.remove(state, _NEW)
    return plan
