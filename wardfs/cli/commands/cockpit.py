"""Serves the cockpit: to a browser of this machine by a link, or behind a TLS proxy by passkeys."""

import json
import os
import stat
import sys
import threading
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import home, libc, signing
from wardfs.cli import session
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.client import BadInput, Refused, keyfile
from wardfs.home import Record
from wardfs.text import visible

if TYPE_CHECKING:
    from wardfs.cockpit.server import CockpitServer
    from wardfs.fleet.owner.wards import FleetWards

_PROXIED_PORT = 8737  # a proxy needs one that stays the same

Port = Annotated[
    int | None,
    typer.Option(
        min=0, max=65535, metavar="N", help=f"Else any free one, or {_PROXIED_PORT} with --url."
    ),
]
NoOpen = Annotated[bool, typer.Option("--no-open", help="Do not start a browser.")]
Url = Annotated[
    str | None,
    typer.Option(
        metavar="https://NAME", help="Serve behind your TLS proxy, with passkeys and no key."
    ),
]
Fleet = Annotated[bool, typer.Option("--fleet", help="Show the wards of your whole fleet.")]
Install = Annotated[bool, typer.Option("--install", help="With --url: run it as a systemd unit.")]
Uninstall = Annotated[bool, typer.Option("--uninstall", help="Stop that unit, and remove it.")]


def cockpit(
    ctx: typer.Context,
    port: Port = None,
    no_open: NoOpen = False,
    fleet: Fleet = False,
    url: Url = None,
    install: Install = False,
    uninstall: Uninstall = False,
    as_json: AsJson = False,
) -> None:
    """Serve a web page on which to see every ward, and decide what waits."""
    if uninstall:
        if install or url is not None:
            raise BadInput("--uninstall goes with no other option. --install replaces a unit.")
        return _uninstall(as_json)
    if install and url is None:
        raise BadInput(
            "--install needs --url https://NAME. A unit has no terminal in which to show a link."
        )
    origin = None if url is None else _origin(url)
    if not all(map(find_spec, ("hypercorn", "jinja2", "starlette"))):
        raise BadInput(
            "The cockpit needs the extra `cockpit`. In a clone: pip install '.[cockpit]'"
        )
    if port is None:
        port = _PROXIED_PORT if origin else 0
    if origin and install:
        return _install(origin, port, ["--fleet"] if fleet else [], as_json)
    from wardfs.cockpit.server import CockpitServer

    # The key and the secrets stay in this process, which others of the same user must not read.
    libc.hide_memory()
    # With no first ward it opens on the list. A unit must start even when there is none.
    is_listing = fleet or (origin and not session.is_named(ctx) and not home.survey()[0])
    first = "" if is_listing else _first_ward(ctx).id
    with _fleets_wards() if fleet else nullcontext() as wards:
        server = CockpitServer(port, wards)
        if origin:
            server.run_behind(origin, first, lambda: _tell_of_proxy(origin, server.host, as_json))
        else:
            key = _key(wards.trusted if wards else session.trusted_anywhere)
            _serve_by_link(server, first, key, opens=not no_open, as_json=as_json)
    return None


def _fleets_wards() -> "AbstractContextManager[FleetWards]":
    from wardfs.cli.commands.fleet.needs import cockpit_wards

    return cockpit_wards()


def _serve_by_link(
    server: "CockpitServer", first: str, key: Ed25519PrivateKey | str, *, opens: bool, as_json: bool
) -> None:
    import webbrowser

    def show(link: str) -> None:
        print(json.dumps({"url": link}) if as_json else link)

    def on_link(link: str) -> None:
        output.warn("A browser has come in, and that link is spent. For another browser:", "dim")
        show(link)

    access = server.by_link(on_link)
    show(access.link)
    output.warn("Paste that link into the browser. It works once. Ctrl-C stops the cockpit.", "dim")
    if isinstance(key, str):
        output.warn(key)
    if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
        output.warn("The link is going to a file. Whoever can read that can act as you.")
    # With no screen it would be a text browser, which takes over the terminal.
    if opens and any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        # The bare address: anyone can read a browser's command line.
        threading.Thread(target=webbrowser.open, args=[access.address], daemon=True).start()
    server.run(access, first, key)


def _origin(given: str) -> str:
    """The address as a browser spells it, which is what a passkey signs."""
    origin = given.strip().lower().removesuffix("/").removesuffix(":443")
    port = origin.partition("://")[2].partition(":")[2]
    if not signing.is_origin(origin) or int(port or 0) > 65535:
        raise BadInput(
            f"{visible(given[:200]) or 'An empty address'} will not do for --url. Passkeys need "
            "https:// and a host's name in ASCII, perhaps with a port, and with no path: such as "
            "https://box.example.ts.net. An IP address is no name."
        )
    return origin


def _tell_of_proxy(origin: str, host: str, as_json: bool) -> None:
    print(json.dumps({"url": origin, "listens": f"http://{host}"}) if as_json else origin)
    output.warn(
        f"Have your TLS proxy pass that address to http://{host}, such as by one of:\n"
        f"  tailscale serve --bg http://{host}\n"
        f"  caddy reverse-proxy --from {origin} --to {host}\n"
        "Then add your phone with `wardfs key add --passkey`.",
        "dim",
    )


def _install(origin: str, port: int, more: list[str], as_json: bool) -> None:
    from wardfs.setup.service.cockpit_unit import CockpitUnit

    if not port:
        raise BadInput("A unit needs a port that stays the same. Name one, or leave out --port.")
    (unit := CockpitUnit()).install(port, ["--url", origin, *more])
    output.warn(f"The cockpit runs as {unit.name}.", "green")
    _tell_of_proxy(origin, f"127.0.0.1:{port}", as_json)
    if not unit.starts_at_boot:
        output.warn("It stops when you log out. To keep it up, run `loginctl enable-linger`.")


def _uninstall(as_json: bool) -> None:
    from wardfs.setup.service.cockpit_unit import CockpitUnit

    was_there = (unit := CockpitUnit()).remove()
    told = (
        f"{unit.name} is removed. Passkeys stay trusted until `wardfs key remove`."
        if was_there
        else "You have no unit of the cockpit. If root installed one, run this with sudo."
    )
    output.report(as_json, {"removed": was_there}, told)


def _first_ward(ctx: typer.Context) -> Record:
    records = home.survey()[0]
    if session.is_named(ctx) or not records or home.holding(session.starting_point(ctx)):
        return session.chosen(ctx).record
    return records[0]


def _key(trusted: keyfile.Trusted) -> Ed25519PrivateKey | str:
    """The principal's key, or why the page can only look."""
    file, asker = home.key_file(), session.asker()
    name = visible(str(file))
    try:
        key = keyfile.choose(file, asker, trusted)
    except Refused:
        if asker:
            raise
        return f"You can only look: {name} has a passphrase. Start the cockpit in a terminal."
    return key or f"You can only look: there is no key at {name}. Name yours in WARDFS_KEY."
