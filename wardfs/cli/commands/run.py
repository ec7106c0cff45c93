"""run: a harness in a sandbox, perhaps as a named writer."""

import os
import resource
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from wardfs import home
from wardfs.cli import session, workdir
from wardfs.cli.render import output
from wardfs.cli.session import Session
from wardfs.client import BadInput, Refused
from wardfs.sandbox import enrolment, harnesses, layout, openings, process, remounts, warded_homes
from wardfs.text import some, visible

CONTEXT_SETTINGS = {"allow_interspersed_args": False}  # what follows CMD's name is CMD's


def run(
    ctx: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="CMD", help="Such as: claude")],
    writer: Annotated[
        str | None, typer.Option("--as", metavar="WRITER", help="The name that it writes under.")
    ] = None,
    write: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Another place that it may change.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print how the sandbox would be set up, and run nothing.")
    ] = False,
) -> None:
    """Run a harness where it cannot reach the key, the vault or the daemon."""
    if os.environ.get(home.IN_SANDBOX):
        raise Refused("This is a sandbox already, and its writer is fixed. Run CMD as it is.")
    ward = session.chosen(ctx)
    record, top = ward.record, ward.record.directory
    if "" in (write or ()):  # an unset variable must not open the working directory
        raise BadInput("--write was given an empty path. Name the folder that CMD needs.")
    given = [home.resolved(workdir.HERE / os.path.expanduser(each)) for each in write or ()]
    if not record.is_out_of_reach:
        ward.largest_file()  # a harness must not start on a ward that is not there
    user = layout.other_user(record)
    if writer is not None:
        _check_writer(ward, writer, user[0] if user else os.geteuid())
    if not as_json:
        harnesses.prepare(command, user)
    wards = [record, *openings.other_wards(record)]
    opened = [*given, *openings.allowed(harnesses.homes(), record, output.warn)]
    seen = openings.for_familiar(wards, opened, [*command, str(workdir.HERE)])
    writable = [*(each.directory for each in wards), *opened]
    folder, gaps = workdir.HERE if seen.has(workdir.HERE) else top, process.gaps()
    if as_json:
        places = [str(place) for place in writable]
        output.print_json({"writer": writer, "writable": places, "gaps": gaps, "cwd": str(folder)})
        return
    output.warnings(gaps)
    if session.at_terminal() and not any(map(folder.is_relative_to, writable)):
        output.warn(f"{visible(str(folder))} is read-only in the sandbox: see --write.", "dim")
    # The name is given up last, when no process is left that could write without it.
    with (
        warded_homes.closed(seen, wards, user, output.warn),
        ExitStack() as named,
        process.started(seen, command, folder, user=user) as sandbox,
    ):
        if not record.is_out_of_reach:
            named.enter_context(enrolment.enrolled(ward, record, sandbox.pid, writer, gaps))
        with remounts.followed(wards, sandbox.pid, _tell_of_remount):
            status = sandbox.run()
    end_alike(status)


def _check_writer(ward: Session, writer: str, uid: int) -> None:
    from wardfs.policy import load, writers

    if why := writers.fault(writer):
        raise BadInput(f"The writer's name '{visible(writer[:80])}' {why}. Choose another.")
    ward.record.must_be_in_reach()
    rules = ward.read("ward.toml")
    policy = load(rules, max_bytes=len(rules))
    if (fixed := policy.writers.get(uid, writer)) != writer:
        raise Refused(f"ward.toml makes this user the writer {fixed}. Leave out --as.")
    listed = sorted({name for each in policy.document.surface for name in each.writers or ()})
    if meant := [name for name in listed if name != writer and name.lower() == writer.lower()]:
        raise BadInput(f"ward.toml has no writer {writer}. Did you mean {some(meant)}?")


def _tell_of_remount(top: Path, failure: str | None) -> None:
    name = visible(str(top))
    with suppress(OSError):
        if failure is None:
            output.warn(f"{name} is mounted again. A process that was in it must `cd` there anew.")
        else:
            output.warn(f"The sandbox did not get the new mount of {name} ({failure}). Restart it.")


def end_alike(status: int) -> None:
    """End as the command did: a shell stops its script only if we too die of Ctrl-C."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError, ValueError):
            signal.signal(-status, signal.SIG_DFL)
        with suppress(OSError):
            os.kill(os.getpid(), -status)
    raise typer.Exit(status if status >= 0 else 128 - status)
