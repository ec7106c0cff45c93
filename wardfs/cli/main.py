"""`wardfs`. Only the module of the command that is called is loaded."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from wardfs import __version__
from wardfs.cli import running

# Each panel of the help: its modules, and the names of each module's `COMMANDS`.
PANELS = {
    "Guard a folder": {"custody": "protect unprotect", "mounting": "mount unmount"},
    "Confine": {"run": "run"},
    "Harnesses": {"harness": "connect disconnect hook mcp"},
    "Mesh": {"mesh": "mesh"},
    "Look": {"health": "status list", "cockpit": "cockpit", "doctor": "doctor"},
    "Decide": {"review": "review", "proposals": "proposals approve reject"},
    "Change files": {"writes": "edit put rm", "apply": "apply"},
    "History": {"history": "log show diff undo restore prune verify checkpoint"},
    "Rules": {"rules": "check explain"},
    "Mend": {"tension": "repair snap reweave", "rebuild": "rebuild"},
    "Carry": {"carry": "backup recover export import"},
    "Settings": {"keys": "key", "alerts": "alerts"},
}


def build(wanted: str | None = None) -> typer.Typer:
    """With every command, unless `wanted` names one."""
    app = running.new_app("Guard an AI agent's identity and memory files.")
    app.callback()(_options)
    every = [(panel, *each) for panel, modules in PANELS.items() for each in modules.items()]
    for panel, module, _ in [each for each in every if wanted in each[2].split()] or every:
        for command in import_module(f"wardfs.cli.{module}").COMMANDS:
            if isinstance(command, typer.Typer):
                app.add_typer(command, rich_help_panel=panel)
            else:  # `list_wards` is `list`
                app.command(command.__name__.partition("_")[0], rich_help_panel=panel)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"wardfs {__version__}")
        raise typer.Exit


def _options(
    directory: Annotated[
        str | None, typer.Option("-C", metavar="DIR", help="Act on the ward that holds DIR.")
    ] = None,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """`session` reads -C from the context, as shell completion must too."""


def main() -> None:
    words = sys.argv[3:] if sys.argv[1:2] == ["-C"] else sys.argv[1:]
    running.run(build(words[0] if words else None))
