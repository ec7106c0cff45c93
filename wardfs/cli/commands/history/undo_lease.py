"""undo --lease."""

from typing import NoReturn

import typer

from wardfs.cli.render import lease_summary, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client.ward import send_signed
from wardfs.messages import leases
from wardfs.text import counted


def undo_lease(
    ward: Session, number: int, dry_run: bool, reason: str | None, as_json: bool
) -> NoReturn:
    """Take back what was changed under a lease. The exit status is 1 if a file had to be left."""
    if dry_run:
        said = ward.ask(leases.PlanUndoLease(lease=number, reason=reason))
    else:
        said = send_signed(ward, leases.UndoLease(lease=number, reason=reason))
    found = leases.Summary.model_validate(said)
    if as_json:
        output.print_json({**found.model_dump(include={"files", "left"}), "dry_run": dry_run})
    elif found.files:
        files = counted(len(found.files), "file")
        say(f"{'Would undo' if dry_run else 'Undid'} lease {number}, in {files}:", "bold")
        lease_summary.show_files(found.files, say)
        say("What others wrote stays. So do free files and .git, which have no history.", "dim")
    elif not found.left:
        say(f"Nothing to undo: no change of lease {number} stands in a guarded file.")
    if found.left and not as_json:
        say(f"Left as it is ({counted(len(found.left), 'file')}):", "yellow")
        output.table(("", ""), found.left.items())
    raise typer.Exit(int(bool(found.left)))
