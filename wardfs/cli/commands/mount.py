"""mount, unmount."""

import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from wardfs.setup import finding, preflight
from wardfs.setup.service import launch, stranded
from wardfs.setup.service.units import Unit
from wardfs.text import some, visible

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

_PATIENCE = 60  # seconds

Foreground = Annotated[
    bool, typer.Option("--foreground", help="Be the ward's keeper, and log to standard error.")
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
    wards, place = (every_ward(), None) if every else _named(ctx, folder)
    reports, failed = [], False
    for recorded in wards:
        try:
            ward = _followed(recorded, place)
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


def unmount(
    ctx: typer.Context, folder: WardFolder = None, every: AllWards = False, as_json: AsJson = False
) -> None:
    """Stop the daemon. Until `mount`, the folder is locked and holds only a note."""
    if every and folder is not None:
        raise BadInput("Nothing was unmounted. Give a folder or --all, not both.")
    wards = every_ward() if every else _named(ctx, folder)[0]
    reports: list[dict[str, object]] = []
    for ward in wards:
        record = ward.record
        inside = stranded.processes(record)
        try:
            _unmount(ward)
        except WardError as error:
            if not every:
                raise
            output.warn(f"{visible(str(record.directory))} was not unmounted. {error}", "red")
            is_up = mountpoint.is_mounted(record.directory)
            reports.append(
                {"directory": str(record.directory), "mounted": is_up, "error": str(error)}
            )
            continue
        report = {"directory": str(record.directory), "mounted": False}
        reports.append(report | {"stranded": inside} if inside else report)
        if not as_json:
            back = "" if every else f" {record.command('mount')} brings its files back."
            say(f"{visible(str(record.directory))} is unmounted.{back}")
            if inside:
                output.warn(
                    f"These were in the folder, and must enter it or open their files anew: "
                    f"{some(inside)}. `wardfs restart` replaces a daemon without that."
                )
    if as_json:
        output.print_json(reports if every else reports[0])
    elif not wards:
        say("There is no ward yet. Make one with `wardfs protect DIR`.")
    elif every and any("error" not in each for each in reports):
        say("`wardfs mount --all` brings the files back.")
    raise typer.Exit(int(any("error" in each for each in reports)))


class OneOfMany(Session):
    """A ward that shares the answer for the key's passphrase with the others."""

    def __init__(self, record: Record, passphrase: Callable[[], str] | None) -> None:
        super().__init__(record)
        self._passphrase = passphrase

    def key(self) -> "Ed25519PrivateKey | None":
        return self._signer()


def every_ward() -> list[OneOfMany]:
    home.must_be_in_sight()
    ask = session.asker()
    once = cache(ask) if ask else None
    return [OneOfMany(record, once) for record in home.survey()[0]]


def _named(ctx: typer.Context, folder: str | None) -> tuple[Sequence[Session], Path | None]:
    """The ward that is meant and, if it was named by a path that it has been renamed to, that."""
    start = session.starting_point(ctx, folder)
    found = None if home.holding(start) else finding.ward_at(start)
    if found and not finding.is_in_place(found[0]):
        return [Session(found[0])], found[1]
    return [session.chosen(ctx, folder)], None


def _followed(ward: Session, place: Path | None) -> Session:
    """The ward at the path that its folder has now, if that or one above it was renamed."""
    record = ward.record
    if place is None and not record.is_system and finding.is_gone(record):
        place = next(iter(places := finding.places(record)), None)
        if len(places) > 1:
            raise WardError(
                f"{visible(str(record.directory))} is gone, and each of these could be its folder: "
                f"{some(list(map(str, places)))}. Give `wardfs mount` the right one."
            )
    if place is None:
        return ward
    from wardfs.cli.commands import move

    found = f"The ward at {visible(str(record.directory))} was found at {visible(str(place))}"
    output.warn(f"{found}, as a folder was renamed.")
    move.tell(done := move.relocate(ward, place))
    return Session(done.record)


def _unmount(ward: Session) -> None:
    record = ward.record
    if ward.is_running():
        ward.order(requests.Unmount())
    elif mountpoint.is_mounted(record.directory) or mountpoint.moved(record):
        ward.order_offline(requests.Unmount())
    _finish_unmount(record)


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
    ward.record.must_have_its_place()
    preflight.require(trial=False)
    if foreground:
        launch.become_keeper(ward.record)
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
