"""backup --every: setting, showing and ending a ward's scheduled backups."""

import re
from collections.abc import Callable
from pathlib import Path

import typer
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import disk, signing
from wardfs.cli.commands.protect import stages
from wardfs.cli.render import output
from wardfs.cli.render.output import say, warn
from wardfs.cli.session import Session
from wardfs.client import BadInput, WardError
from wardfs.messages import Message, alerts, upkeep
from wardfs.messages.upkeep import Schedule
from wardfs.setup.backup import outfile, scheduled
from wardfs.setup.backup.timer import Timer
from wardfs.setup.service import autostart
from wardfs.text import counted, visible

Send = Callable[[Message], object]  # signs a command, and has it carried out

KEPT = 7

_NAMED = {"hour": 1, "hourly": 1, "day": 24, "daily": 24, "week": 168, "weekly": 168}
_UNITS = {"h": 1, "d": 24, "w": 168}
_PERIODS = (1, 2, 3, 4, 6, 8, 12, 24, 168)  # in hours: those that a calendar can repeat evenly


def hours_in(period: str) -> int | None:
    """The hours between two backups, or None for `never`."""
    said = period.strip().lower()
    if said in ("never", "off"):
        return None
    number = re.fullmatch(r"([0-9]{1,3}) ?(h|hours?|d|days?|w|weeks?)", said)
    hours = int(number[1]) * _UNITS[number[2][0]] if number else _NAMED.get(said)
    if hours not in _PERIODS:
        raise BadInput(
            f"Backups cannot be made every '{visible(period)}'. Give --every one of hour, 2h, 3h, "
            "4h, 6h, 8h, 12h, day and week, or never to end them."
        )
    return hours


def begin(ward: Session, send: Send, folder: Path, hours: int, keep: int, *, as_json: bool) -> None:
    """Sign the terms, install the timer, and make the first backup just as the timer will."""
    record, timer, key = ward.record, Timer(ward.record), Ed25519PrivateKey.generate()
    record.must_be_in_reach()
    _prepare(folder)
    public = signing.public_line(key.public_key())
    schedule = Schedule(folder=str(folder), hours=hours, keep=keep, public_key=public)
    send(upkeep.ScheduleBackups(schedule=schedule))
    disk.replace(record.state / upkeep.SEALING_KEY, signing.private_text(key), 0o600)
    if timer.is_possible:
        timer.install(schedule)
    with stages() as stage:
        first = scheduled.run(record, folder, stage)
    if first.file and not as_json:
        say(f"Backed up to {visible(first.file)}.", "green")
        say("Keep the folder private: backups are not encrypted, and hold the ledger's key.")
    show(ward, as_json=as_json)
    if not ward.ask(alerts.Receivers()):
        warn("A failure shows in `wardfs status`. To be told of it, add a receiver: wardfs alerts")
    raise typer.Exit(int(bool(first.trouble)))


def end(ward: Session, send: Send, *, as_json: bool) -> None:
    record, timer = ward.record, Timer(ward.record)
    record.must_be_in_reach()
    schedule, had_timer = scheduled.state_of(record).schedule, timer.is_installed
    if schedule or not had_timer:  # a rebuilt store has lost its schedule, but not its timer
        send(upkeep.ScheduleBackups(schedule=None))
    timer.remove()
    for name in (upkeep.SEALING_KEY, upkeep.RESULT):
        (record.state / name).unlink(missing_ok=True)
    if as_json:
        show(ward, as_json=True)
        return
    say("No more backups are made. Those that there are stay.", "green")
    if not had_timer:
        say("If you gave cron a line for them, take it out with `crontab -e`.")


def show(ward: Session, *, as_json: bool) -> None:
    found, timer = scheduled.state_of(ward.record), Timer(ward.record)
    schedule = found.schedule
    cron = timer.cron_line(schedule) if schedule and not timer.is_installed else None
    if as_json:
        terms = schedule and schedule.model_dump(exclude={"public_key"})
        said = {"schedule": terms, "timer": timer.name if timer.is_installed else None}
        output.print_json({**said, "cron": cron, "last": found.last, "trouble": found.trouble})
        return
    if schedule is None:
        raise BadInput(
            "Name the FILE to write, or schedule backups with `wardfs backup --every day FOLDER`."
        )
    output.labelled(
        [
            ("Backups", f"every {schedule.period}, to {visible(schedule.folder)}"),
            ("Kept", f"the last {counted(schedule.keep, 'backup')}"),
            ("Newest", output.when(found.last) if found.last else "none yet"),
            ("Timer", timer.name if timer.is_installed else "none"),
        ]
    )
    if found.trouble:
        warn(f"Scheduled backups: {visible(found.trouble)}")
    if cron:
        warn("No systemd runs them here. Unless you have already, add this with `crontab -e`:")
        print(cron)
    elif not (ward.record.is_system or autostart.lingers()):
        warn("The timer runs only while you are logged in. To mend that: loginctl enable-linger")


def _prepare(folder: Path) -> None:
    name = visible(str(folder))
    if name != str(folder):
        raise BadInput(f"A timer cannot be given a folder with a name like {name}. Choose another.")
    if folder.suffix == ".tar" or (folder.exists() and not folder.is_dir()):
        raise BadInput(f"With --every, name a folder for the backups, and not a file like {name}.")
    if not folder.exists():
        outfile.check_for_backup(folder)
        try:
            folder.mkdir(0o700)
        except OSError as error:
            raise WardError(f"{name} cannot be made: {error.strerror}.") from error
    outfile.check_for_backup(folder / "wardfs-backup.tar")
