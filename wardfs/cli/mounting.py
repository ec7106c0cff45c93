"""mount, unmount."""

from typing import Annotated

import typer

from wardfs import home, mountpoint
from wardfs.cli import output, session
from wardfs.cli.arguments import AllWards, WardFolder
from wardfs.cli.output import AsJson, say
from wardfs.cli.session import Session
from wardfs.client import BadInput, Status, WardError
from wardfs.messages import requests
from wardfs.setup import launch, preflight
from wardfs.text import visible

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
        warn_of(found)
        session.hint_at_cd(ward.record.directory, is_new=is_new)
    if as_json:
        output.print_json(reports if every else reports[0])
    raise typer.Exit(int(failed))


def unmount(ctx: typer.Context, folder: WardFolder = None, as_json: AsJson = False) -> None:
    """Stop the daemon. The folder stays locked and empty until `mount`."""
    ward = session.chosen(ctx, folder)
    record = ward.record
    if ward.is_running():
        ward.order(requests.Unmount())
    elif mountpoint.is_mounted(record.directory):
        ward.order_offline(requests.Unmount())
    with record.locked(60):  # the daemon lets go of it last of all
        mountpoint.detach_dead(record.directory)
    if as_json:
        output.print_json({"directory": str(record.directory), "mounted": False})
    else:
        name = visible(str(record.directory))
        say(f"{name} is unmounted. {record.command('mount')} brings its files back.")


def ensure_mounted(ward: Session, *, foreground: bool = False) -> bool:
    """False if it was mounted already."""
    if ward.is_running():
        if foreground:
            raise WardError(f"It is mounted already. Run {ward.record.command('unmount')} first.")
        return False
    preflight.require(trial=False)
    if foreground:
        launch.become_daemon(ward.record)
    launch.start(ward.record)
    return True


def warn_of(found: Status) -> None:
    troubles = [surface.message for surface in found.surfaces if surface.message]
    for warning in (*found.warnings, *troubles):
        output.warn(visible(warning))
    if troubles:
        output.warn("`wardfs status` says how to mend that.")
