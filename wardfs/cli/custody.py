"""protect, unprotect."""

from pathlib import Path
from typing import Annotated

import typer

from wardfs.cli import session
from wardfs.cli.arguments import WardFolder
from wardfs.cli.output import AsJson
from wardfs.errors import BadInput


def _presets() -> list[str]:
    from wardfs.policy import PRESETS

    return list(PRESETS)


Folder = Annotated[str | None, typer.Argument(metavar="DIR", help="The agent's workspace.")]
Familiar = Annotated[
    str | None, typer.Option(metavar="ID", help="In place of DIR: this coven familiar's workspace.")
]
Preset = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="For a folder with no ward.toml: default, strict or claude-memory.",
        autocompletion=_presets,
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show each file's tier, and stop.")]
Principal = Annotated[
    str | None,
    typer.Option(metavar="PUBKEY", help="Trust this OpenSSH Ed25519 public key, not your own."),
]
System = Annotated[
    bool, typer.Option("--system", help="Run it as a system service, out of the agent's reach.")
]
NoAutostart = Annotated[
    bool, typer.Option("--no-autostart", help="Never mount this ward by itself after a reboot.")
]


def protect(
    ctx: typer.Context,
    folder: Folder = None,
    familiar: Familiar = None,
    preset: Preset = None,
    dry_run: DryRun = False,
    principal: Principal = None,
    system: System = False,
    no_autostart: NoAutostart = False,
    as_json: AsJson = False,
) -> None:
    """Move a folder's files to a vault, and guard them through a mount in its place."""
    from wardfs.cli import protecting

    if (folder is None) == (familiar is None):
        raise BadInput("Name one folder to protect, or else a coven familiar with --familiar ID.")
    if familiar is not None:
        from wardfs.harness import coven

        folder = str(coven.workspace(familiar))
    directory: Path = session.starting_point(ctx, folder)
    protecting.protect(
        directory,
        preset,
        principal,
        dry_run=dry_run,
        as_json=as_json,
        is_system=system,
        returns=not no_autostart,
    )


def unprotect(ctx: typer.Context, folder: WardFolder = None, as_json: AsJson = False) -> None:
    """Give the plain folder back, with modes and times."""
    from wardfs.cli import protecting

    protecting.unprotect(session.chosen(ctx, folder), as_json=as_json)


COMMANDS = (protect, unprotect)
