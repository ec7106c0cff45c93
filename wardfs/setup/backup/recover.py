"""From a backup to a mounted ward, which is verified before it is accepted."""

import os
import shutil
import uuid
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from wardfs.errors import BadInput, DiskFull
from wardfs.gate.gate import Gate
from wardfs.gate.integrity.tension import is_planted
from wardfs.gate.moves import can_be_surface
from wardfs.home import Record
from wardfs.operations.upkeep import backups
from wardfs.operations.verify import problems
from wardfs.setup.backup import new_ward
from wardfs.setup.backup.archive import BackupSeal
from wardfs.setup.backup.new_ward import Owner
from wardfs.setup.backup.unpacking import BackupReader
from wardfs.setup.protect import Stage
from wardfs.store import snapshot
from wardfs.store.events.ledger import Entry
from wardfs.store.store import Store
from wardfs.text import size, some, visible

# What the store's code raises when a column holds something of another type.
_NONSENSE = (TypeError, ValueError, KeyError, AttributeError, OverflowError, RecursionError)


@dataclass(frozen=True, slots=True)
class Recovered:
    record: Record
    seal: BackupSeal
    trusted: list[str]
    set_id: list[str]
    signer: str  # the principal's key that sealed it, or that signed the schedule which did


def recover(file: Path, directory: Path, stage: Stage, *, is_system: bool = False) -> Recovered:
    new_ward.check_place(directory)
    trusted: list[str] = []
    signer = ""
    with new_ward.opened(file) as source:
        with new_ward.refusing(file, "recovered"):
            backup = BackupReader(source)

        def build(state: Path, owner: Owner) -> str:
            nonlocal signer
            if backup.weight > (free := shutil.disk_usage(state).free):
                raise DiskFull(
                    f"The ward needs about {size(backup.weight)}, and the disk that holds "
                    f"{visible(str(state.parent))} has {size(free)} free. Free some space."
                )
            with new_ward.refusing(file, "recovered"):
                try:
                    backup.unpack(state, owner, stage("Unpacking", backup.weight))
                    snapshot.admit(state, owner)
                    with closing(Store(state)) as store:
                        trusted.extend(store.principals.trusted())
                        signer = _signer(store, backup.seal)
                        _accept(store, backup.seal, stage)
                        backups.forget(store)
                        store.ledger.append(_entry(backup.seal, file, directory))
                    backup.finish(state, owner)
                except _NONSENSE as error:
                    raise BadInput(f"Its store is damaged ({error}).") from error
            return store.id

        record = new_ward.make(directory, build, is_system=is_system)
        return Recovered(record, backup.seal, trusted, backup.set_id, signer)


def _signer(store: Store, seal: BackupSeal) -> str:
    if seal.fingerprint in store.principals.trusted():
        return seal.fingerprint
    terms = backups.terms(store)
    if terms and terms.signer and terms.schedule.public_key == seal.signer:
        return terms.signer
    raise BadInput(f"It is signed by {seal.fingerprint}, which its own ward does not trust.")


def _accept(store: Store, seal: BackupSeal, stage: Stage) -> None:
    if str(uuid.UUID(store.id)) != store.id:  # it goes into a path, and into the mount's options
        raise BadInput("The ward's id in it is not valid.")
    troubled = {path for path, _ in store.tensions.items()}
    gate = _caught_up(store, troubled)
    advance, found = stage("Verifying", problems.steps(store)), set()
    for problem in problems.problems(store, gate):
        found.add(problem)
        advance(1)
    for path, trouble in store.tensions.items():
        # A planted file is hidden and reported. It must not cost the owner the whole backup.
        if path in troubled or not store.history.latest(path):
            found.discard(trouble.message)
    if new := sorted(each for each in found - set(seal.problems) if each):
        raise BadInput(f"It does not verify: {some(new)}.")
    store.settle()


def _caught_up(store: Store, troubled: set[str]) -> Gate:
    """Bring the guarded files in line with the store, which was copied a moment after them.

    A frayed or snapped one stays as it was found, for `repair` to set aside or adopt.
    """
    for surface in store.catalog:
        if surface.path not in troubled:
            store.mirror.write(surface, store.bodies.of(surface).data)
    gate = Gate(store)
    for path, found in list(store.vault.walk("", gate.policy.may_hold_surface)):
        was_deleted = store.history.latest(path) and can_be_surface(found)
        if was_deleted and path not in troubled and is_planted(store, gate.policy, path, found):
            store.mirror.remove(path)
    return gate


def _entry(seal: BackupSeal, file: Path, directory: Path) -> Entry:
    return Entry(
        "recover",
        reason=f"from {file}, a backup of {seal.directory} at {seal.made}",
        uid=os.getuid(),
        detail={"directory": str(directory), "backup": seal.digest, "signer": seal.fingerprint},
    )
