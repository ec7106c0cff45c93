"""Watch and decide for many hosts from one place."""

import typer

from wardfs.cli.commands.fleet import hosts, hub, keys, policy, review, watching

_PANELS = (
    ("On the hub", hub, "serve invite remove"),
    ("On each host", hosts, "join link"),
    ("Watch", watching, "status log accept"),
    ("Decide", review, "review"),
    ("Decide", policy, "policy"),
    ("Decide", keys, "trust distrust"),
)

app = typer.Typer(no_args_is_help=True)
for panel, module, names in _PANELS:
    for name in names.split():
        app.command(rich_help_panel=panel)(getattr(module, name))
