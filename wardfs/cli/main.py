"""`wardfs`."""

from collections.abc import Callable
from typing import Annotated

import typer

from wardfs import __version__
from wardfs.cli import (
    alerts,
    apply,
    carry,
    custody,
    doctor,
    harness,
    health,
    history,
    keys,
    mounting,
    proposals,
    rebuild,
    review,
    rules,
    run,
    running,
    tension,
    writes,
)

app = running.new_app("Guard an AI agent's identity and memory files.")

_PANELS: dict[str, tuple[Callable[..., None] | typer.Typer, ...]] = {
    "Guard a folder": (custody.protect, mounting.mount, mounting.unmount, custody.unprotect),
    "Confine": run.COMMANDS,
    "Harnesses": harness.COMMANDS,
    "Look": (health.status, health.list_wards, *doctor.COMMANDS),
    "Decide": (review.review, proposals.proposals, proposals.approve, proposals.reject),
    "Change files": (writes.edit, writes.put, writes.rm, *apply.COMMANDS),
    "History": history.COMMANDS,
    "Rules": (rules.check, rules.explain),
    "Mend": (tension.repair, tension.snap, tension.reweave, *rebuild.COMMANDS),
    "Carry": carry.COMMANDS,
    "Settings": (*keys.COMMANDS, *alerts.COMMANDS),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, rich_help_panel=_panel)
        else:  # `list_wards` is `list`
            app.command(_command.__name__.partition("_")[0], rich_help_panel=_panel)(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"wardfs {__version__}")
        raise typer.Exit


@app.callback()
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
    running.run(app)
