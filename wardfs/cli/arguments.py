"""Arguments that several commands take, with their shell completion."""

from typing import Annotated

import typer

from wardfs.cli import session
from wardfs.errors import WardError


def _surfaces(ctx: typer.Context, incomplete: str) -> list[str]:
    try:
        found = [surface.path for surface in session.chosen(ctx).status().surfaces]
    except (WardError, OSError):
        return []
    return [path for path in found if path.startswith(incomplete) and path.isprintable()]


def _proposals(ctx: typer.Context, incomplete: str) -> list[str]:
    try:
        waiting = session.chosen(ctx).proposals()
    except (WardError, OSError):
        return []
    return [str(each.id) for each in waiting if str(each.id).startswith(incomplete)]


_PATH = typer.Argument(metavar="PATH", help="A file in the ward.", autocompletion=_surfaces)
_ID = typer.Argument(
    metavar="ID", help="A proposal's id, a file, or a folder.", autocompletion=_proposals
)

FilePath = Annotated[str, _PATH]
AnyPath = Annotated[str | None, _PATH]
SomeProposals = Annotated[list[str], _ID]
ProposalIds = Annotated[list[str] | None, _ID]
AnyProposal = Annotated[str | None, _ID]
WardFolder = Annotated[str | None, typer.Argument(metavar="[DIR]", help="The ward's folder.")]
AllWards = Annotated[bool, typer.Option("--all", help="Every ward.")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")]
System = Annotated[
    bool, typer.Option("--system", help="Run it as a system service, out of the agent's reach.")
]
