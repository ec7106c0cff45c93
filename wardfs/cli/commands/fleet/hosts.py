"""fleet join and link."""

import asyncio
import getpass
import json
import logging
import os
import sys
from typing import Annotated

import typer

from wardfs import libc, logs
from wardfs.cli import session
from wardfs.cli.arguments import AsJson
from wardfs.cli.commands.fleet import needs
from wardfs.cli.render import output
from wardfs.errors import BadInput
from wardfs.fleet import files, membership
from wardfs.fleet.membership import Membership, Ticket

log = logging.getLogger(__name__)

_NO_TEXTS = "Never send a file's text from this host."


def join(
    given: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    no_texts: Annotated[bool, typer.Option("--no-texts", help=_NO_TEXTS)] = False,
    as_json: AsJson = False,
) -> None:
    """Join a fleet, with a ticket that is asked for or read from standard input."""
    needs.must_have_the_extra()
    from wardfs.fleet import joining

    if given:
        raise BadInput(
            "A ticket is a secret, and other processes can read a command line. "
            "Run `wardfs fleet join` and paste it, or give it on standard input."
        )
    ticket = Ticket.parse(_asked())
    if no_texts and ticket.role == "owner":
        raise BadInput("That ticket is for an owner's device, which sends no texts in any case.")
    asyncio.run(joining.join(ticket, sends_texts=not no_texts))
    then = "link` to connect it" if ticket.role == "host" else "status` to see the fleet"
    told = f"This machine has joined as {ticket.name}. Run `wardfs fleet {then}."
    output.report(as_json, {"host": ticket.name, "role": ticket.role}, told, "green")


def _asked() -> str:
    if session.at_terminal():
        return getpass.getpass("Ticket (not shown): ")
    data = sys.stdin.buffer.read(membership.LONGEST_TICKET) if sys.stdin else b""
    return data.decode("utf-8-sig", "replace")


def link(
    foreground: Annotated[
        bool, typer.Option("--foreground", help="Run here, and install no systemd unit.")
    ] = False,
    off: Annotated[bool, typer.Option("--off", help="Stop the unit, and remove it.")] = False,
    texts: Annotated[
        bool, typer.Option("--texts", help="From now on, send a file's text when it is asked for.")
    ] = False,
    no_texts: Annotated[bool, typer.Option("--no-texts", help=_NO_TEXTS)] = False,
    as_json: AsJson = False,
) -> None:
    """Keep this host connected to its hub, as a unit where systemd runs."""
    needs.must_have_the_extra()
    from wardfs.fleet.host import unit

    if (texts and no_texts) or (off and foreground):
        raise BadInput("Those options say opposite things. Give one of them.")
    if off:
        told = "The link's unit is removed." if unit.remove() else "The link has no unit."
        output.report(as_json, {"unit": None}, told)
        return
    member = membership.required("host")
    if texts or no_texts:
        files.write(membership.file("host"), member.model_copy(update={"sends_texts": texts}))
        if files.is_in_use(files.folder()):
            told = f"The running link now sends {'texts when asked' if texts else 'no texts'}."
            output.report(as_json, {"host": member.name, "texts": texts}, told, "green")
            return
    if foreground or not unit.is_possible():
        _run(member, as_json)
        return
    told = unit.install()
    output.report(as_json, {"host": member.name, "unit": unit.NAME}, told, "green")


def _run(member: Membership, as_json: bool) -> None:
    from wardfs.fleet import running
    from wardfs.fleet.host.link import Link

    def on_connected(now: Membership) -> None:
        log.info("Connected to the hub as %s", now.name)
        if as_json:
            print(json.dumps({"host": now.name, "connected": True}), flush=True)

    logs.start("link", host=member.name)
    libc.hide_memory()
    os.nice(10)  # the agent's own work comes first
    running.until_stopped(Link(on_connected).run())
