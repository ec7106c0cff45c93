"""doctor. A fault needs mending; a warning is a limit that one may live with."""

import os
import stat
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import typer

from wardfs import __version__, exposure, home, mountpoint
from wardfs.cli import session
from wardfs.cli.arguments import AsJson, WardFolder
from wardfs.cli.render import output, status_page
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import NoDaemon, Refused, Status, WardError, keyfile, ssh_agent, status_checks
from wardfs.errors import StoreBroken
from wardfs.exposure import Exposure
from wardfs.home import Record
from wardfs.messages.history import RESCUED
from wardfs.policy import POLICY_FILE, upgrade
from wardfs.sandbox import harnesses, process
from wardfs.setup import preflight, survey
from wardfs.setup.service import autostart, stranded
from wardfs.text import argument, counted, some, visible

Severity = Literal["fault", "warning"]


class Note(NamedTuple):
    check: str
    problem: str
    fix: str
    severity: Severity = "fault"
    directory: str | None = None


class WardNotes(NamedTuple):
    record: Record
    status: Status | None
    notes: list[Note]
    inside: tuple[str, ...] = ()  # the processes that an unmount would strand


def doctor(ctx: typer.Context, folder: WardFolder = None, as_json: AsJson = False) -> None:
    """Find what is wrong with the set-up, and say how to mend it. It changes nothing."""
    home.must_be_in_sight()
    machine = of_machine()
    unfit = [] if folder is None else _of_plain_folder(session.starting_point(ctx, folder))
    machine += (note for note in unfit if note not in machine)
    reports = [] if unfit else [of_ward(record) for record in _wards(ctx, folder)]
    notes = [*machine, *(note for report in reports for note in report.notes)]
    is_ok = not any(note.severity == "fault" for note in notes)
    if as_json:
        wards = [
            {"directory": str(r.record.directory), "level": r.status.level if r.status else None}
            | ({"in_use_by": r.inside} if r.inside else {})
            for r in reports
        ]
        output.print_json({"ok": is_ok, "wards": wards, "findings": [n._asdict() for n in notes]})
        raise typer.Exit(int(not is_ok))
    say("This machine", "bold")
    _show(machine, "FUSE and the sandbox work.")
    for report in reports:
        say(f"\n{report.record.directory}", "bold")
        if report.status:
            say(f"  level    {status_page.level(report.record, report.status)}")
        if report.inside and report.status and report.status.mounted:
            say(f"  in use   by {some(list(report.inside))}, which `unmount` would strand.")
        _show(report.notes, "It is mounted, answers, and returns after a reboot.")
    if not reports and not unfit:
        say("\nThere is no ward yet. Make one with `wardfs protect DIR`.")
    raise typer.Exit(int(not is_ok))


def _wards(ctx: typer.Context, folder: str | None) -> list[Record]:
    """The one that is named or that the shell is in, and else all."""
    if folder is not None or session.is_named(ctx):
        return [session.chosen(ctx, folder).record]
    with suppress(StoreBroken):  # that is one of the findings
        if around := home.holding(session.starting_point(ctx)):
            return [around]
    return home.survey()[0]


def _show(notes: list[Note], or_else: str) -> None:
    for note in notes:
        say(f"  {note.severity:9}{note.problem}", "red" if note.severity == "fault" else "yellow")
        say(textwrap.indent(note.fix, " " * 11))
    if not notes:
        say(f"  {'ok':9}{or_else}", "green")


def of_machine() -> list[Note]:
    notes = [_split("record", str(error)) for error in home.survey()[1]]
    if why := preflight.missing() or preflight.mount_refused():
        notes.append(_split("fuse", f"FUSE cannot be used here: {why}"))
    if why := process.missing() or preflight.sandbox_refused():
        note = _split("sandbox", f"`wardfs run` and `wardfs apply` cannot start: {why}")
        notes.append(note._replace(severity="warning"))
    for harness, place in harnesses.unwarded():
        problem = f"An agent can change the instructions and hooks of {harness.title} unreviewed."
        fix = f"Run `wardfs protect {argument(str(place))}`."
        if why := survey.unfit(place, "To guard the whole home, unprotect that ward first."):
            fix = f"{visible(str(place))} cannot be a ward as it is: {why}"
        notes.append(Note("harness", problem, fix, "warning"))
    with suppress(OSError):
        file = home.key_file()
        if keyfile.is_secret(file) and file.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            problem = f"The key {visible(str(file))} is open to other users."
            notes.append(Note("key", problem, f"Run `chmod 600 {argument(str(file))}`."))
    return notes


def _of_plain_folder(directory: Path) -> list[Note]:
    """Why `protect` could not mount on a folder that is no ward."""
    is_plain = os.path.isdir(directory) and survey.unfit(directory, "") is None
    return list(_of_place(directory)) if is_plain else []


def _of_place(directory: Path) -> Iterator[Note]:
    if why := preflight.missing() or preflight.mount_refused(directory):
        yield _split("fuse", f"FUSE cannot be used here: {why}")


def of_ward(record: Record) -> WardNotes:
    ward, status, notes = Session(record), None, list[Note]()
    inside = stranded.processes(record)
    try:
        is_running = ward.is_running()
        notes += _of_mount(record, is_running, inside)
        status = ward.status()
    except WardError as error:
        notes += [] if notes and isinstance(error, NoDaemon) else [_of_failure(record, error)]
    notes += _of_strays(record, status)
    if status:
        notes += _of_status(record, status)
        notes += _of_policy(ward)
    trusted = status_checks.trusted(ward.ask) if status else []
    notes += _of_ssh_agent(record, trusted)
    if record.is_system:
        notes += (Note(*each) for each in exposure.of_ward(record, trusted))
    else:
        notes += _of_reach(record)
    told, fix = autostart.outlook(record)
    if fix:
        notes.append(Note("reboot", f"After a reboot, {told}", fix, "warning"))
    notes = [each._replace(directory=str(record.directory)) for each in notes]
    return WardNotes(record, status, notes, tuple(inside))


def _split(check: str, message: str) -> Note:
    """Make a note of one of our messages, which give the cause first, and then the way on."""
    problem, _, fix = message.replace(".\n", ". ").partition(". ")
    return Note(check, f"{problem.removesuffix('.')}.", fix)


def _of_mount(record: Record, is_running: bool, inside: list[str]) -> Iterator[Note]:
    mount = f"Run {record.command('mount')}."
    if is_running:
        if told := status_checks.displacement(record):
            yield _split("moved", told)
        elif not mountpoint.is_mounted(record.directory):
            problem = "Its daemon runs, but its mount cannot be seen from here."
            yield Note("hidden", problem, "One of the two has a mount namespace of its own.")
        if record.keeper() is None:
            problem = "Its daemon has no keeper, so a restart or a crash reaches the agent."
            fix = "Stop the agent, unmount the ward, and mount it again."
            yield Note("keeper", problem, fix, "warning")
    elif mountpoint.is_mounted(record.directory):
        problem = "The mount is dead: its keeper has ended, and every call on the folder fails."
        mount += f" Then restart these, which are stranded in it: {some(inside)}." if inside else ""
        yield Note("dead", problem, f"{mount} No file is lost. {record.log} may have the cause.")
    else:
        yield Note("unmounted", "It is not mounted, so the agent cannot reach its files.", mount)
        if os.geteuid() and not record.is_system and os.path.isdir(record.directory):
            with record.locked():  # so that no daemon mounts there meanwhile
                yield from _of_place(record.directory)


def _of_failure(record: Record, error: WardError) -> Note:
    if record.phase is not home.Phase.PROTECTED:
        return _split("interrupted", str(error))
    if isinstance(error, NoDaemon) and (pid := record.listener()):
        fix = f"Run `kill -9 {pid}`, then {record.command('mount')}. No saved text is lost."
        if record.keeper() not in (None, pid):
            fix = f"Run `kill -9 {pid}`, and its keeper starts another. No saved text is lost."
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
    """The stray files in the folder. None if it cannot be seen: only root looks under a mount."""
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
    for problem in filter(None, (each.unguarded for each in status.surfaces)):
        fix = "To guard it, put the real file or folder in the link's place, by `wardfs apply`."
        yield Note("symlink", problem, fix, "warning")
    if status.version != __version__:
        problem = f"Its daemon is wardfs {visible(status.version)}, and this is {__version__}."
        yield Note("version", problem, f"Run {record.command('restart')}.", "warning")


def _of_policy(ward: Session) -> Iterator[Note]:
    with suppress(WardError):  # a damaged ward.toml has a note of its own
        if upgrade.is_due(ward.read(POLICY_FILE)):
            problem = "ward.toml is from an earlier preset, which asks you more and guards less."
            yield Note(
                "policy", problem, f"Run {ward.record.command('policy upgrade')}.", "warning"
            )


def _of_reach(record: Record) -> Iterator[Note]:
    """The limits of the mount level, at which the familiar is usually the user."""
    uid = _familiar(record)
    yield from (Note(*each) for each in exposure.of_mounts(record.directory))
    found = [*exposure.of_key(uid, home.key_file()), *exposure.of_parents(uid, record.directory)]
    yield from map(_of_own_user if uid == os.geteuid() else lambda each: Note(*each), found)


def _of_ssh_agent(record: Record, trusted: list[str]) -> Iterator[Note]:
    """An ssh-agent serves its own user and root. It does not say which keys need a yes."""
    held, uid = ssh_agent.one_of(trusted), _familiar(record)
    if held and uid in (0, os.stat(held.address).st_uid):
        problem = (
            f"Your ssh-agent holds the key {held.fingerprint}, and an AI agent that runs as the "
            "same user can reach it too, and could sign as you."
        )
        fix = (
            "Add the key with `ssh-add -c`, if you have not, so that each use needs your yes. "
            "`wardfs run` hides the ssh-agent from what it starts."
        )
        yield Note("ssh-agent", problem, fix, "warning")


def _familiar(record: Record) -> int:
    try:
        return record.familiar
    except OSError:
        return os.geteuid()


def _of_own_user(found: Exposure) -> Note:
    way = "Start the agent only with `wardfs run`, or as another user on a `--system` ward."
    fix = f"{found.fix} {way}" if found.check == "key" else way
    return Note(found.check, found.problem, fix, "warning")
