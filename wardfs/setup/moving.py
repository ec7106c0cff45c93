"""Gives a ward another path. Its files are in the vault, so only the empty folder changes place.

The one write of the ward's record decides which path counts. Before it, the new folder is only
sealed, and after it, the old one is only tidied away. Running the move again finishes either.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from wardfs import mountpoint
from wardfs.errors import BadInput
from wardfs.home import Record
from wardfs.setup import finding, protect, survey
from wardfs.setup.service import autostart, system, units
from wardfs.setup.service.units import Unit
from wardfs.text import some, visible

_PATIENCE = 60  # seconds, for the daemon to end


@dataclass(frozen=True, slots=True)
class Moved:
    record: Record
    to_do: list[str]  # for the owner


def check(record: Record, new: Path) -> None:
    """Refuse a path that will not do, before the daemon is stopped."""
    record.must_be_in_reach()
    record.must_be_whole()
    if record.is_system:
        system.require(new)
    elif Unit(record).is_installed:
        units.check_name(new)
    if new not in finding.mounted_elsewhere(record) and (why := _unfit(record, new)):
        raise BadInput(f"The ward was not moved to {visible(str(new))}: {why}")


def move(record: Record, new: Path) -> Moved:
    """The caller has had the principal's signature checked, which also stops the daemon."""
    if (unit := Unit(record)).has_manager and unit.is_installed:
        unit.run("stop", unit.name, check=False)
    with protect.one_at_a_time(record.data), record.locked(_PATIENCE):
        mountpoint.clear(record)
        check(record, new)
        moved = replace(record, directory=new)
        with protect.explained(f"The ward was not moved. {record.command('mount')} mounts it."):
            if finding.has_its_note(record, new):  # it names the old path
                _take_note_out(new)
            mountpoint.close_up(moved)
            moved = moved.enter(moved.phase)
    return finish(moved, record.directory)


def is_unfinished(moved: Record, old: Path) -> bool:
    """Has the ward left its folder or its unit behind at that path?"""
    is_other = old != moved.directory
    unit = Unit(replace(moved, directory=old))
    return is_other and (finding.has_its_note(moved, old) or unit.is_installed)


def finish(moved: Record, old: Path) -> Moved:
    """Bring the unit along, and remove the old folder."""
    unit, to_do = Unit(replace(moved, directory=old)), []
    returns = unit.is_enabled
    if moved.is_system:
        moved.publish()
    if unit.is_installed:
        to_do.append(autostart.arrange(moved, wanted=returns))
        unit.remove()
    to_do.append(_clear_away(moved, old))
    if returns and not Unit(moved).is_enabled:
        to_do.append("After a reboot, " + " ".join(filter(None, autostart.outlook(moved))))
    if autostart.is_in_fstab(old, even_noauto=True):
        to_do.append("Put the new path in its line in /etc/fstab, or the next boot may stop at it.")
    if left := unit.namesakes():
        instance = Unit(moved).name.partition("@")[2]
        to_do.append(
            f"These are named after the old path: {some(list(map(str, left)))}. "
            f"Enable or rename them with the ending @{instance}"
        )
    return Moved(moved, list(filter(None, to_do)))


def _clear_away(record: Record, old: Path) -> str | None:
    """Remove a folder that the ward has left. Returns why it stays, if it does."""
    if os.path.realpath(old) != str(old) or not finding.has_its_note(record, old):
        return None
    try:
        _take_note_out(old)
        old.rmdir()
    except OSError as error:
        return f"The old folder, {visible(str(old))}, stays and is not guarded: {error.strerror}."
    return None


def _take_note_out(folder: Path) -> None:
    mountpoint.open_up(folder)
    with mountpoint.pinned(folder) as place:
        (place / mountpoint.NOTE).unlink()


def _unfit(record: Record, new: Path) -> str | None:
    if new == record.directory:
        return "it is there already."
    if why := survey.unfit(new, "Give a path beside it."):
        return why
    if finding.has_its_note(record, new):
        return None
    if os.path.lexists(new) and not (new.is_dir() and not os.listdir(new)):
        return "something is there already. Give the whole new path, of a new or empty folder."
    above = next(each for each in (new, *new.parents) if os.path.lexists(each))
    if not (above.is_dir() and os.access(above, os.W_OK | os.X_OK)):
        return f"{visible(str(above))} is not a folder that you may write to."
    return None
