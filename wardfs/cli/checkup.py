"""What `doctor` looks for. A fault needs mending; a warning is a limit that one may live with."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from wardfs import __version__, exposure, home, mountpoint
from wardfs.cli.session import Session
from wardfs.client import NoDaemon, Refused, Status, WardError, standing
from wardfs.exposure import Finding
from wardfs.home import Record
from wardfs.messages.history import RESCUED
from wardfs.setup import preflight
from wardfs.setup.service import autostart
from wardfs.text import argument, counted, some, visible

Severity = Literal["fault", "warning"]


class Note(NamedTuple):
    check: str
    problem: str
    fix: str
    severity: Severity = "fault"
    directory: str | None = None


class Report(NamedTuple):
    record: Record
    status: Status | None
    notes: list[Note]


def of_machine() -> list[Note]:
    notes = [_split("record", str(error)) for error in home.survey()[1]]
    if why := preflight.missing() or preflight.mount_refused():
        notes.append(_split("fuse", f"FUSE cannot be used here: {why}"))
    with suppress(OSError):
        if (file := home.key_file()).stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            problem = f"The key {visible(str(file))} is open to other users."
            notes.append(Note("key", problem, f"Run `chmod 600 {argument(str(file))}`."))
    return notes


def of_ward(record: Record) -> Report:
    ward, status, notes = Session(record), None, list[Note]()
    try:
        is_running = ward.is_running()
        notes += _of_mount(record, is_running)
        status = ward.status()
    except WardError as error:
        notes += [] if notes and isinstance(error, NoDaemon) else [_of_failure(record, error)]
    notes += _of_strays(record, status)
    if status:
        notes += _of_status(record, status)
    if record.is_system:
        trusted = standing.trusted(ward.ask) if status else []
        notes += (Note(*each) for each in exposure.of_ward(record, trusted))
    else:
        notes += _of_reach(record)
    told, fix = autostart.outlook(record)
    if fix:
        notes.append(Note("reboot", f"After a reboot, {told}", fix, "warning"))
    return Report(record, status, [n._replace(directory=str(record.directory)) for n in notes])


def _split(check: str, message: str) -> Note:
    """Our messages give the cause first, and then the way on."""
    problem, _, fix = message.replace(".\n", ". ").partition(". ")
    return Note(check, f"{problem.removesuffix('.')}.", fix)


def _of_mount(record: Record, is_running: bool) -> Iterator[Note]:
    mount = f"Run {record.command('mount')}."
    if is_running:
        if told := standing.displacement(record):
            yield _split("moved", told)
        elif not mountpoint.is_mounted(record.directory):
            problem = "Its daemon runs, but its mount cannot be seen from here."
            yield Note("hidden", problem, "One of the two has a mount namespace of its own.")
    elif mountpoint.is_mounted(record.directory):
        problem = "The mount is dead: its daemon has died, and every call on the folder fails."
        yield Note("dead", problem, f"{mount} No file is lost. {record.log} may have the cause.")
    else:
        yield Note("unmounted", "It is not mounted, so the agent cannot reach its files.", mount)


def _of_failure(record: Record, error: WardError) -> Note:
    if record.phase is not home.Phase.PROTECTED:
        return _split("interrupted", str(error))
    if isinstance(error, NoDaemon) and (pid := record.listener()):
        fix = f"Run `kill -9 {pid}`, then {record.command('mount')}. No saved text is lost."
        return Note("hung", "Its daemon does not answer.", fix)
    return _split("access" if isinstance(error, Refused) else "store", str(error))


def _of_strays(record: Record, status: Status | None) -> Iterator[Note]:
    fix = (
        "They are not part of the ward. To keep one, unmount, copy it out, mount, and use "
        "`wardfs put`. To remove them, unmount and run "
        f"`{'sudo chattr -i' if record.is_system or not os.geteuid() else 'chmod u+w'} "
        f"{argument(str(record.directory))}` first."
    )
    if record.phase is not home.Phase.PROTECTED:
        return
    if (names := _below(record.directory)) is None:  # then only the daemon has seen, as it mounted
        told = (each for each in (status.warnings if status else ()) if mountpoint.STRAYED in each)
        yield from (Note("strays", each.partition(" The mount hides")[0], fix) for each in told)
    elif names:
        problem = f"Under the mount point: {counted(len(names), 'stray file')}, {some(names)}."
        yield Note("strays", problem, fix)


def _below(directory: Path) -> list[str] | None:
    """Only root can look under a mount."""
    with suppress(OSError):
        if not mountpoint.is_mounted(directory):
            return mountpoint.strays(directory)
        if [place for place, _ in mountpoint.mounts()].count(directory) == 1:
            with mountpoint.bare(directory.parent) as parent:
                return mountpoint.strays(parent / directory.name)
    return None


def _of_status(record: Record, status: Status) -> Iterator[Note]:
    if status.store_failure:
        yield _split("store", status.store_failure)
    for warning in status.warnings:
        if RESCUED in warning:
            yield _split("rescued", warning)._replace(severity="warning")
    if damaged := [each.path for each in status.surfaces if each.tension != "Holds"]:
        fix = f"{record.command('status')} says how to mend each."
        yield Note("damage", f"Frayed or snapped: {some(damaged)}.", fix)
    if status.version != __version__:
        problem = f"Its daemon is wardfs {visible(status.version)}, and this is {__version__}."
        yield Note("version", problem, "Unmount it, and mount it again.", "warning")


def _of_reach(record: Record) -> Iterator[Note]:
    """At the mount level the familiar is usually the user, and these are that level's limits."""
    try:
        uid = record.familiar
    except OSError:
        uid = os.geteuid()
    yield from (Note(*each) for each in exposure.of_mounts(record.directory))
    found = [*exposure.of_key(uid, home.key_file()), *exposure.of_parents(uid, record.directory)]
    yield from map(_of_own_user if uid == os.geteuid() else lambda each: Note(*each), found)


def _of_own_user(found: Finding) -> Note:
    way = "Start the agent only with `wardfs run`, or as another user on a `--system` ward."
    fix = f"{found.fix} {way}" if found.check == "key" else way
    return Note(found.check, found.problem, fix, "warning")
