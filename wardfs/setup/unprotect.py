"""From a ward back to a plain folder. The caller has had the principal's signature checked."""

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from wardfs import disk, mountpoint
from wardfs.home import Phase, Record
from wardfs.messages.upkeep import SEALING_KEY
from wardfs.setup import transfer
from wardfs.setup.backup.timer import Timer
from wardfs.setup.protect import Stage, explained
from wardfs.setup.service import system
from wardfs.setup.service.units import Unit
from wardfs.setup.transfer import Aside
from wardfs.store.store import Store


@dataclass(frozen=True, slots=True)
class Remains:
    """Where history, the ledger and all that was set aside outlive the ward."""

    place: Path
    set_aside: list[str]


def give_back(record: Record, stage: Stage) -> Remains:
    aside = Aside(record.state)
    Unit(record).remove()
    Timer(record).remove()
    with record.locked():
        if record.phase is not Phase.RELEASED:
            outcome = f"Every file is safe in {record.vault}. Run the same command again to finish."
            with explained(outcome):
                record = _restore(record, aside, stage)
        with explained("Your folder is whole again. Run the same command again to tidy up."):
            return Remains(retire(record), aside.paths)


def retire(record: Record) -> Path:
    assert record.phase is Phase.RELEASED
    alerts = [each.name for each in record.state.glob("alerts*")]  # a draft holds URLs too
    (record.state / SEALING_KEY).unlink(missing_ok=True)
    for name in ("vault", "spool", "control.sock", "touched", "touched.old", *alerts):
        transfer.remove(record.state, name)
    if record.is_system:
        system.withdraw(record)
    place = record.data / "retired" / record.state.name
    place.parent.mkdir(0o700, exist_ok=True)
    return record.state.rename(place)


def _restore(record: Record, aside: Aside, stage: Stage) -> Record:
    directory = record.directory
    mountpoint.clear(record)
    with mountpoint.pinned(directory, make=True):
        pass  # which refuses a symlink on the way
    if record.phase is Phase.PROTECTED:
        _write_out_proposals(record)
        with disk.opened_folder(directory) as descriptor:
            mountpoint.unseal(descriptor)
            try:
                for name in mountpoint.strays(directory):
                    aside.take(directory, name)
            finally:
                mountpoint.seal(descriptor)
    elif record.phase is Phase.CLEARING:
        mountpoint.open_up(directory)
        transfer.empty(directory, record.vault, aside)
    record = record.enter(Phase.RESTORING)
    mountpoint.open_up(directory)
    total = sum(transfer.weight(found) for _, found in transfer.walk(record.vault))
    folders = transfer.fill(record.vault, directory, aside, stage("Copying", total))
    (directory / mountpoint.NOTE).unlink(missing_ok=True)
    transfer.finish(record.vault, directory, folders)
    return record.enter(Phase.RELEASED)


def _write_out_proposals(record: Record) -> None:
    """Save the proposals as plain files, since no command will read this store again."""
    with closing(Store(record.state)) as store:
        for proposal in store.proposals.pending():
            for edit in store.proposals.edits(proposal.id):
                if (text := store.proposals.read(edit)) is not None:
                    file = transfer.at(record.state / "proposals" / str(proposal.id), edit.path)
                    os.makedirs(os.path.dirname(file), exist_ok=True)
                    with open(file, "wb") as out:
                        out.write(text)
