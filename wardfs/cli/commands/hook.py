"""hook, mcp: what `connect` has a harness run."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from wardfs import home
from wardfs.cli import session
from wardfs.cli.arguments import AsJson
from wardfs.errors import BadInput
from wardfs.harness import hook as hooks
from wardfs.harness import places
from wardfs.text import visible

_NAMES = ", ".join(places.HARNESSES)


def _known(name: str | None) -> str | None:
    if name is not None and name.lower() not in places.HARNESSES:
        raise BadInput(f"wardfs knows no harness {visible(name)}. Name one of {_NAMES}.")
    return name and name.lower()


_ARGUMENT = typer.Argument(
    metavar="HARNESS", help=_NAMES, callback=_known, autocompletion=lambda: list(places.HARNESSES)
)
Harness = Annotated[str, _ARGUMENT]


def hook(harness: Harness, as_json: AsJson = False) -> None:
    """Answer one event from a harness. `connect` installs this."""
    hooks.main(harness)


def mcp(
    ctx: typer.Context, harness: Annotated[str | None, _ARGUMENT] = None, as_json: AsJson = False
) -> None:
    """Serve the agent's tools on standard input and output. `connect` installs this."""
    if find_spec("mcp") is None:
        raise BadInput("The MCP server needs the extra `mcp`. In a clone: pip install '.[mcp]'")
    from wardfs.harness import door, openclaw, tools

    start = session.starting_point(ctx)
    folders = [Path(door.ward_of(str(start)) or start)]
    if harness == "openclaw":  # one workspace may lie inside another
        with suppress(BadInput):  # its settings may need a variable that it does not pass on
            known = [home.resolved(each) for each in openclaw.workspaces(openclaw.config())]
            around = (each for each in known if start.is_relative_to(each))
            folders = [max(around, default=folders[0]), known[0]]
    elif harness:
        folders += map(Path, places.memories(harness, str(start)))
    tools.server(folders).run()
