"""How leases read. `quick_status` shares this, so it loads neither typer nor pydantic."""

import sys
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from wardfs.cli import workdir
from wardfs.home import Record
from wardfs.text import argument, counted, some, visible

if TYPE_CHECKING:
    from wardfs.messages.leases import Summary

Tell = Callable[[str, str], None]

INTERVIEW = (
    "BOOTSTRAP.md is here, so the agent may be about to write down who it is. To let it, run:\n"
    "  wardfs unlock SOUL.md IDENTITY.md USER.md --for 30m"
)
_SCREENFUL = 20


def clock(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%H:%M:%S}"


def terms(lease: Mapping[str, Any]) -> str:
    names = some(lease["paths"]) or "every file but ward.toml"
    if lease["until"]:
        return f"anyone may change {names} until {clock(lease['until'])}, or `wardfs lock`"
    return f"`{visible(lease['command'])}` may change {names} as you, until it ends"


def command(record: Record, rest: str) -> str:
    """A command that works from the working directory."""
    is_inside = workdir.HERE.is_relative_to(record.directory)
    where = "" if is_inside else f" -C {argument(str(record.directory))}"
    return f"{record.program}{where} {rest}"


def show(record: Record, found: "Summary", tell: Tell) -> None:
    """Say what was done under a lease, and how to take it back."""
    number = found.lease.id
    if found.files:
        tell(
            f"Lease {number} has ended, and changed {counted(len(found.files), 'guarded file')}:",
            "bold",
        )
        show_files(found.files, tell)
    else:
        tell(f"Lease {number} has ended, and changed no guarded file.", "dim")
    if found.turned_down:
        tell("Not everything went through:", "yellow")
        _listed([f"{path}: {why}" for path, why in found.turned_down.items()], tell)
        if "ward.toml" in found.turned_down:
            tell("No lease covers ward.toml. `wardfs apply -- CMD` can change it.", "yellow")
    if found.files:
        tell(f"To take this back: {command(record, f'undo --lease {number}')}", "")


def show_files(files: Mapping[str, str], tell: Tell) -> None:
    _listed([f"{action:8} {path}" for path, action in files.items()], tell)


def _listed(lines: list[str], tell: Tell) -> None:
    shown = lines[:_SCREENFUL] if sys.stderr.isatty() else lines
    for line in shown:
        tell(f"  {visible(line)}", "")
    if len(shown) < len(lines):
        tell(f"  and {len(lines) - len(shown):,} more", "dim")
