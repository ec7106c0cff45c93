"""as-owner: a command whose writes are the principal's."""

import json
import os
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated

import typer

from wardfs import home, libc, paths
from wardfs.cli import session, workdir
from wardfs.cli.arguments import AsJson
from wardfs.cli.commands.run import end_alike
from wardfs.cli.commands.unlock import leased_paths
from wardfs.cli.render import diffs, lease_summary, output
from wardfs.cli.session import Session
from wardfs.client import ProposedFile, Refused, WardError
from wardfs.client.ward import send_signed
from wardfs.messages import leases
from wardfs.sandbox import git_look, owners_layout, process, remounts
from wardfs.sandbox.git_look import GitFile
from wardfs.text import size, visible

CONTEXT_SETTINGS = {"allow_interspersed_args": False}  # what follows CMD's name is CMD's


def as_owner(
    ctx: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="CMD", help="Such as: vim SOUL.md")],
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Only this file or folder. May be repeated."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Run it though git's config or hooks have changed.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run an editor, git or a sync tool in place, with its writes counted as yours."""
    home.must_be_in_sight()
    ward = session.chosen(ctx)
    record, top, names = ward.record, ward.record.directory, leased_paths(ward, only or [])
    ward.largest_file()  # there must be a daemon
    libc.hide_memory()  # the key stays in ours while the command runs
    if not ward.has_key():  # which asks for a passphrase, before the command has the terminal
        send_signed(ward, leases.AsOwner(pid=1, command="?"))  # refused, and on the record
    user = owners_layout.other_user(record)
    if not os.access(top, os.W_OK):
        raise Refused(f"Your user may not write in {visible(str(top))}. Run the same with sudo.")
    seen = owners_layout.laid_out(record, [*command, str(top)], user)
    folder = workdir.HERE if workdir.HERE.is_relative_to(top) else top
    git_files = git_look.files(top, [top, folder, *_folders_named(top, folder, command)], user)
    has_seen = _look_at(ward, git_files, yes, as_json)
    texts = {name: each.kept for each in git_files for name in (each.name, each.place)}
    output.warnings(process.gaps())
    stdout = sys.stderr.fileno() if as_json else None
    apart = user and (user[0], leases.FOREIGN_GID, user[1])
    with process.started(seen, command, folder, user=apart, stdout=stdout) as sandbox:
        asked = leases.AsOwner(
            pid=sandbox.pid,
            command=process.for_the_record(command),
            paths=names,
            git_files=json.dumps(texts).encode(),
            has_seen=has_seen,
        )
        lease = leases.Lease.model_validate(send_signed(ward, asked))
        with remounts.followed([record], sandbox.pid, _tell_of_remount):
            status = sandbox.run()
    _sum_up(ward, lease, as_json)
    end_alike(status)


def _folders_named(top: Path, start: Path, command: list[str]) -> list[Path]:
    """The folders of the ward that the command line names, as `git -C DIR` does."""
    named = (Path(os.path.normpath(start / word)) for word in command[1:])
    return [each for each in named if each.is_relative_to(top) and os.path.lexists(each / ".git")]


def _look_at(ward: Session, files: list[GitFile], yes: bool, as_json: bool) -> bool:
    """Show what git would use and the owner has not seen. True if they have now seen it all."""
    seen = leases.Seen.model_validate(ward.ask(leases.SeenByOwner())) if files else None
    if not seen or not (unseen := [each for each in files if not each.is_among(seen)]):
        return True
    output.warn("git would use these, and they have changed since you last saw them:", "bold")
    for each in unseen:
        _show(each, seen)
    if yes:
        return False
    advice = "They can make git run any program as you."
    if as_json or not session.at_terminal():
        raise Refused(f"Nothing was run. {advice} Look at them at a terminal, or add --yes.")
    if not typer.confirm(f"{advice} Go on?", err=True):
        raise Refused("Nothing was run. Take out what you do not want, and try again.")
    return True


def _show(file: GitFile, seen: leases.Seen) -> None:
    if file.place != file.name:
        output.warn(visible(f"{file.name} is a link to {file.place}"))
    if b"\0" in file.data:
        output.warn(f"{visible(file.name)}: a program or other binary, of {size(len(file.data))}")
        return
    texts = [text for text in seen.texts.get(file.name, ()) if not text.startswith("\0")]
    before = paths.encode(texts[-1]) if texts else None
    with redirect_stdout(sys.stderr):
        diffs.show(ProposedFile(path=file.name, before=before, after=file.data, mode=None))


def _sum_up(ward: Session, lease: leases.Lease, as_json: bool) -> None:
    with suppress(OSError):  # this call queues up behind the command's last closes
        os.statvfs(ward.record.directory)
    try:
        found = leases.Summary.model_validate(ward.ask(leases.Summarize(lease=lease.id)))
    except WardError as error:
        undo = lease_summary.command(ward.record, f"undo --lease {lease.id}")
        output.warn(f"{error}\nTo take back what the command changed: {undo}")
        return
    if as_json:
        output.print_json(found)
    else:
        with suppress(OSError):  # the terminal may have gone
            lease_summary.show(ward.record, found, output.warn)


def _tell_of_remount(top: Path, failure: str | None) -> None:
    with suppress(OSError):
        output.warn(
            f"The daemon of {visible(str(top))} has restarted, which ends a lease. The command's "
            "writes count as the agent's until you start it anew."
        )
