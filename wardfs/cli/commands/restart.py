"""restart."""

import time

import typer

from wardfs import __version__
from wardfs.cli import session
from wardfs.cli.arguments import AllWards, AsJson, WardFolder
from wardfs.cli.commands.mount import every_ward
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput, NoDaemon, Status, WardError, connection
from wardfs.control_socket import NotRunning
from wardfs.messages import requests
from wardfs.messages.replies import NOT_RESTARTED
from wardfs.text import visible

_PATIENCE = 180  # seconds


def restart(
    ctx: typer.Context, folder: WardFolder = None, every: AllWards = False, as_json: AsJson = False
) -> None:
    """Hand the ward to a new daemon, as after an upgrade. The agent sees only a pause."""
    if every and folder is not None:
        raise BadInput("Nothing was restarted. Give a folder or --all, not both.")
    wards = every_ward() if every else [session.chosen(ctx, folder)]
    reports: list[dict[str, object]] = []
    for ward in wards:
        directory = str(ward.record.directory)
        report: dict[str, object] = {"directory": directory, "restarted": False}
        reports.append(report)
        try:
            found = _restart(ward)
        except WardError as error:
            if not every:
                raise
            is_down = isinstance(error, NotRunning)  # which is no reason to fail an upgrade
            report["skipped" if is_down else "error"] = str(error)
            output.warn(str(error), "yellow" if is_down else "red")
            continue
        report.update(restarted=True, pid=found.pid, version=found.version)
        if not as_json:
            say(f"{visible(directory)} has a new daemon, of wardfs {found.version}.", "green")
        if found.version != __version__:
            output.warn(
                f"This command is of wardfs {__version__}, which is installed elsewhere than the "
                "ward's keeper. To use it for the ward, unmount the ward and mount it again."
            )
    if as_json:
        output.print_json(reports if every else reports[0])
    elif not wards:
        say("There is no ward yet. Make one with `wardfs protect DIR`.")
    raise typer.Exit(int(any("error" in each for each in reports)))


def _restart(ward: Session) -> Status:
    record, name = ward.record, visible(str(ward.record.directory))
    old = _status(ward)
    if record.keeper() is None:
        raise WardError(
            f"{name} was not restarted: its daemon has no keeper, as one of an earlier wardfs has "
            f"not. This once, stop the agent, and run {record.command('unmount')} and "
            f"{record.command('mount')}."
        )
    ward.order(requests.Restart())
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        try:
            found = _status(ward)
        except NotRunning as error:
            raise WardError(f"No new daemon could serve it: see {record.log}. {error}") from None
        except NoDaemon:  # a large ward answers once it has checked every file
            continue
        if found.pid != old.pid:
            return found
        if why := next((each for each in found.warnings if each.startswith(NOT_RESTARTED)), None):
            raise WardError(f"{name} was not restarted. {visible(why)}")
        time.sleep(0.05)
    raise NoDaemon(f"{name} has no new daemon after {_PATIENCE} seconds. Read {record.log}.")


def _status(ward: Session) -> Status:
    """The daemon's own answer, and never the store's."""
    asked = requests.Status(brief=True)
    return Status.model_validate(connection.exchange(ward.record, asked, None, None))
