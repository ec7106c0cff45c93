"""mount, unmount."""

import time
from typing import Annotated

import typer

from wardfs import home, mountpoint
from wardfs.cli import session
from wardfs.cli.arguments import AllWards, AsJson, WardFolder
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput, Status, WardError, status_checks
from wardfs.home import Record
from wardfs.messages import requests
from wardfs.setup import preflight
from wardfs.setup.service import launch
from wardfs.setup.service.units import Unit
from wardfs.text import visible

_PATIENCE = 60  # seconds

Foreground = Annotated[
    bool, typer.Option("--foreground", help="Be the daemon, and log to standard error.")
]


def mount(
    ctx: typer.Context,
    folder: WardFolder = None,
    foreground: Foreground = False,
    every: AllWards = False,
    as_json: AsJson = False,
) -> None:
    """Start guarding a ward again, after `unmount`, a crash or a reboot."""
    if every and foreground:
        raise BadInput("--foreground serves one ward. Leave out --all.")
    wards = [Session(each) for each in home.survey()[0]] if every else [session.chosen(ctx, folder)]
    reports, failed = [], False
    for ward in wards:
        try:
            is_new = ensure_mounted(ward, foreground=foreground)
        except WardError as error:
            if not every:
                raise
            output.warn(str(error), "red")
            failed = True
            continue
        reports.append(found := ward.status())
        if not as_json:
            say(f"{visible(found.directory)} is {'' if is_new else 'already '}mounted.", "green")
        warn_of(ward.record, found, is_new=is_new)
    if as_json:
        output.print_json(reports if every else reports[0])
    raise typer.Exit(int(failed))


def unmount(ctx: typer.Context, folder: WardFolder = None, as_json: AsJson = False) -> None:
    """Stop the daemon. Until `mount`, the folder is locked and holds only a note."""
    ward = session.chosen(ctx, folder)
    record = ward.record
    if ward.is_running():
        ward.order(requests.Unmount())
    elif mountpoint.is_mounted(record.directory) or mountpoint.moved(record):
        ward.order_offline(requests.Unmount())
    _finish_unmount(record)
    name = visible(str(record.directory))
    told = f"{name} is unmounted. {record.command('mount')} brings its files back."
    output.report(as_json, {"directory": str(record.directory), "mounted": False}, told)


def _finish_unmount(record: Record) -> None:
    if record.is_out_of_reach:  # its unit unmounts it
        deadline = time.monotonic() + _PATIENCE
        while mountpoint.is_mounted(record.directory) and time.monotonic() < deadline:
            time.sleep(0.05)
        if not mountpoint.is_mounted(record.directory):
            return
    elif (unit := Unit(record)).has_manager and unit.is_installed:
        unit.run("stop", unit.name, check=False)  # it may be about to start again
    with record.locked(_PATIENCE):  # the daemon lets go of it last of all
        mountpoint.clear(record)


def ensure_mounted(ward: Session, *, foreground: bool = False, is_booting: bool = False) -> bool:
    """Start the ward's daemon. False if it was mounted already."""
    if ward.is_running():
        if foreground:
            raise WardError(f"It is mounted already. Run {ward.record.command('unmount')} first.")
        if told := status_checks.displacement(ward.record):
            raise WardError(told)
        return False
    ward.record.must_be_in_reach()
    preflight.require(trial=False)
    if foreground:
        launch.become_daemon(ward.record)
    if warning := launch.start(ward.record, is_booting=is_booting):
        output.warn(warning)
    return True


def warn_of(record: Record, found: Status, *, is_new: bool = True) -> None:
    """Tell what needs attention in a ward that has just been mounted."""
    troubles = [surface.message for surface in found.surfaces if surface.message]
    for warning in (*found.warnings, *troubles):
        output.warn(visible(warning))
    if troubles:
        output.warn("`wardfs status` says how to mend that.")
    session.hint_at_cd(record.directory, is_new=is_new)
