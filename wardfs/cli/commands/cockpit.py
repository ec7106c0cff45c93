"""cockpit."""

import json
import os
import stat
import sys
import threading
from importlib.util import find_spec
from typing import Annotated

import typer
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import home, libc
from wardfs.cli import session
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.client import BadInput, Refused, keyfile
from wardfs.home import Record
from wardfs.text import visible

Port = Annotated[
    int, typer.Option(min=0, max=65535, metavar="N", show_default=False, help="Else any free one.")
]
NoOpen = Annotated[bool, typer.Option("--no-open", help="Do not start a browser.")]


def cockpit(
    ctx: typer.Context, port: Port = 0, no_open: NoOpen = False, as_json: AsJson = False
) -> None:
    """Serve a web page on which to see every ward, and decide what waits."""
    if not all(map(find_spec, ("hypercorn", "jinja2", "starlette"))):
        raise BadInput(
            "The cockpit needs the extra `cockpit`. In a clone: pip install '.[cockpit]'"
        )
    import webbrowser

    from wardfs.cockpit.server import CockpitServer

    def show(link: str) -> None:
        print(json.dumps({"url": link}) if as_json else link)

    def on_link(link: str) -> None:
        output.warn("A browser has come in, and that link is spent. For another browser:", "dim")
        show(link)

    first = _first_ward(ctx)
    # The key and the secret stay in this process, which others of the same user must not read.
    libc.hide_memory()
    server, key = CockpitServer(port, on_link), _key()
    show(server.access.link)
    output.warn("Paste that link into the browser. It works once. Ctrl-C stops the cockpit.", "dim")
    if isinstance(key, str):
        output.warn(key)
    if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
        output.warn("The link is going to a file. Whoever can read that can act as you.")
    # With no screen it would be a text browser, which takes over the terminal.
    if not no_open and any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        # The bare address: anyone can read a browser's command line.
        threading.Thread(target=webbrowser.open, args=[server.access.address], daemon=True).start()
    server.run(first.id, key)


def _first_ward(ctx: typer.Context) -> Record:
    records = home.survey()[0]
    if session.is_named(ctx) or not records or home.holding(session.starting_point(ctx)):
        return session.chosen(ctx).record
    return records[0]


def _key() -> Ed25519PrivateKey | str:
    """The principal's key, or why the page can only look."""
    file, asker = home.key_file(), session.asker()
    name = visible(str(file))
    try:
        key = keyfile.choose(file, asker, session.trusted_anywhere)
    except Refused:
        if asker:
            raise
        return f"You can only look: {name} has a passphrase. Start the cockpit in a terminal."
    return key or f"You can only look: there is no key at {name}. Name yours in WARDFS_KEY."
