"""`wardfs`: the table of its commands. Only the module of the one that is called is loaded.

A command is the function of its name in a module of `commands`, and its docstring is its help.
A group of commands is a module's `app`, and its help is the module's docstring.
"""

import ast
import os
import sys
from collections.abc import Container
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from wardfs import __version__
from wardfs.cli import running

# Each panel of the help, with its commands and the module of each.
PANELS = {
    "Start here": {
        "protect": "protect",
        "status": "status",
        "review": "proposals.review",
        "edit": "edit",
        "log": "history.log",
        "restore": "history.restore",
    },
    "Guard a folder": {
        "unprotect": "protect",
        "mount unmount": "mount",
        "restart": "restart",
        "run": "run",
    },
    "Harnesses": {
        "setup": "connecting.setup",
        "connect disconnect": "connect",
        "hook mcp": "hook",
        "mesh": "mesh",
    },
    "Look": {"digest": "digest", "list": "status", "cockpit": "cockpit", "doctor": "doctor"},
    "Decide": {
        "approve": "proposals.approve",
        "proposals reject": "proposals.proposals",
        "standing": "standing",
    },
    "Change files": {
        "put rm": "edit",
        "as-owner": "as_owner",
        "unlock lock": "unlock",
        "apply": "apply",
    },
    "History": {
        "blame": "history.blame",
        "show": "history.show",
        "diff": "history.diff",
        "undo": "history.restore",
        "prune": "history.prune",
        "verify checkpoint": "history.verify",
    },
    "Rules": {"check": "check", "explain": "explain", "policy": "policy"},
    "Mend": {"repair snap reweave": "repair", "rebuild": "rebuild"},
    "Back up and move": {"backup export": "backup", "recover import": "recover", "move": "move"},
    "Many hosts": {"fleet": "fleet"},
    "Settings": {"key": "key", "alerts": "alerts", "metrics": "metrics"},
}
_COMMANDS = {
    name: (panel, f"wardfs.cli.commands.{module}")
    for panel, modules in PANELS.items()
    for names, module in modules.items()
    for name in names.split()
}


def build(wanted: str | None = None, mentioned: Container[str] = _COMMANDS) -> typer.Typer:
    """Make the app with the command `wanted`, or with all if there is no such command.

    Of all, those that are not `mentioned` are only listed, and not loaded.
    """
    app = running.new_app("Guard an AI agent's identity and memory files.")
    app.callback()(_options)
    for name in [wanted] if wanted in _COMMANDS else _COMMANDS:
        panel, module_name = _COMMANDS[name]
        if name not in mentioned:
            app.command(name, help=_help(module_name, name), rich_help_panel=panel)(lambda: None)
        elif hasattr(module := import_module(module_name), "app"):
            app.add_typer(module.app, name=name, help=module.__doc__, rich_help_panel=panel)
        else:
            function = getattr(module, f"{name}_", None) or getattr(module, name.replace("-", "_"))
            settings = getattr(module, "CONTEXT_SETTINGS", None)
            app.command(name, context_settings=settings, rich_help_panel=panel)(function)
    return app


def _help(module_name: str, name: str) -> str | None:
    """Read a command's help from its source: loading every module would make --help slow."""
    spec = find_spec(module_name)
    assert spec
    assert spec.origin
    module = ast.parse(Path(spec.origin).read_bytes())
    name = name.replace("-", "_")
    functions = (each for each in module.body if isinstance(each, ast.FunctionDef))
    return ast.get_docstring(next((f for f in functions if f.name in (name, f"{name}_")), module))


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
    # For completion, the shell gives the words in one of these variables.
    typed = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")
    running.run(build(words[0] if words else None, {*words, *typed.split()}))
