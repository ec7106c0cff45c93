"""From a plain folder to a ward. `home.Phase` says which copy of the files counts meanwhile."""

import errno
import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wardfs import disk, home, mountpoint, signing
from wardfs.errors import DiskFull, WardError
from wardfs.gate.authority import Principal
from wardfs.gate.change import PRINCIPAL, Writer
from wardfs.home import Phase, Record
from wardfs.operations.adopting import adopt_all
from wardfs.operations.verify.signatures import BY_PROTECT
from wardfs.policy import POLICY_FILE, load, preset
from wardfs.setup import transfer
from wardfs.setup.survey import FolderPlan
from wardfs.setup.transfer import Aside, OnBytes
from wardfs.store import store
from wardfs.text import visible

Stage = Callable[[str, int], OnBytes]  # given a step's name and size, takes its progress


@contextmanager
def one_at_a_time(data: Path | None = None) -> Iterator[None]:
    """Lock the data folder, so that two runs cannot both find a folder free."""
    wards = (data or home.data_folder()) / "wards"
    wards.parent.mkdir(0o700, parents=True, exist_ok=True)
    wards.mkdir(0o700, exist_ok=True)
    with disk.opened_folder(wards) as descriptor:
        if not home.wait_for_lock(descriptor, 60):
            raise WardError("Another `wardfs protect` or `unprotect` is running. Try again later.")
        yield


@contextmanager
def explained(outcome: str) -> Iterator[None]:
    try:
        yield
    except DiskFull as error:
        raise DiskFull(f"{error}\n{outcome}") from error
    except OSError as error:
        names = [visible(os.fsdecode(n)) for n in (error.filename, error.filename2) if n]
        where = f" ({' to '.join(names)})" if names else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull(f"The disk is full{where}. Free some space.\n{outcome}") from error
        raise WardError(f"{error.strerror or error}{where}.\n{outcome}") from error


def copy_in(
    plan: FolderPlan, principals: Sequence[Ed25519PublicKey], stage: Stage, data: Path | None = None
) -> Record:
    """Make a whole ward beside the folder, which is not touched."""
    ward_id = str(uuid.uuid4())
    state = (data or home.data_folder()) / "wards" / ward_id
    record = Record(state, ward_id, plan.directory, Phase.COPYING)
    with explained("Your folder is as it was. Run the same command again."):
        try:
            record.state.mkdir(0o700)
            record.enter(Phase.COPYING)
            _build(record, plan, principals, stage)
        except BaseException:
            with suppress(OSError):
                discard(record)
            raise
        return record.enter(Phase.CLEARING)


def clear_out(record: Record) -> tuple[Record, Aside]:
    """Empty the folder, now that the vault has it all."""
    aside = Aside(record.state)
    outcome = f"Every file is safe in {record.vault}. Run the same command again to finish."
    with record.locked(), explained(outcome):
        if record.phase is not Phase.CLEARING:
            record = record.enter(Phase.CLEARING)
        record.directory.mkdir(parents=True, exist_ok=True)
        mountpoint.open_up(record.directory)
        transfer.empty(record.directory, record.vault, aside)
        mountpoint.close_up(record)
        transfer.sync(record.directory)
        return record.enter(Phase.PROTECTED), aside


def discard(record: Record) -> None:
    """Delete a half-made ward. Only for one whose folder has not been touched yet."""
    assert record.phase is Phase.COPYING
    transfer.remove(record.state, "vault")
    transfer.remove(record.state.parent, record.state.name)


def _new_policy(plan: FolderPlan, principal: Ed25519PublicKey) -> bytes | None:
    """The text of the ward.toml to write, unless the folder has its own."""
    if plan.given:
        return plan.given.data
    return preset(plan.preset, signing.fingerprint(principal)) if plan.preset else None


def _build(
    record: Record, plan: FolderPlan, principals: Sequence[Ed25519PublicKey], stage: Stage
) -> None:
    record.vault.mkdir(0o700)
    moved = stage("Copying", sum(transfer.weight(found) for _, found in plan.entries))
    folders = transfer.fill(plan.directory, record.vault, Aside(record.state), moved)
    policy_file = record.vault / POLICY_FILE
    if text := _new_policy(plan, principals[0]):
        with policy_file.open("xb") as out:
            out.write(text)
        policy_file.chmod(0o644)
        with suppress(PermissionError):
            os.chown(policy_file, folders[0][1].st_uid, folders[0][1].st_gid)
    policy = load(policy_file.read_bytes())
    store.create(record.state, record.id, principals)
    maker = Writer(PRINCIPAL, os.getuid(), os.getgid(), authority=Principal(BY_PROTECT))
    guarded = sum(found.st_size for path, found in plan.entries if policy.rule(path).guarded)
    with closing(store.Store(record.state)) as opened:
        adopt_all(opened, policy, maker, stage("Recording", guarded))
    transfer.finish(plan.directory, record.vault, folders)
