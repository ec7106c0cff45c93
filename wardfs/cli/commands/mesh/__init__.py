"""Let agents message each other."""

import typer

from wardfs.cli.commands.mesh import members, messages, serve

_PANELS = (
    ("Run", serve, "serve acp"),
    ("Who may do what", members, "join register retire grant token revoke status"),
    ("Messages", messages, "send mailbox respond inspect attest purge validate"),
)

app = typer.Typer(no_args_is_help=True)
for panel, module, names in _PANELS:
    for name in names.split():
        app.command(rich_help_panel=panel)(getattr(module, name))
