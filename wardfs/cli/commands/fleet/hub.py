"""fleet serve, invite and remove."""

import json
import logging
import ssl
from pathlib import Path
from typing import Annotated

import typer

from wardfs import logs
from wardfs.cli.arguments import AsJson
from wardfs.cli.commands.fleet import needs
from wardfs.cli.render import output
from wardfs.errors import BadInput
from wardfs.fleet import membership, protocol
from wardfs.fleet.membership import Servers, Ticket
from wardfs.messages import timestamp
from wardfs.text import visible

log = logging.getLogger(__name__)

_PORT = 7640  # not NATS's own, on which Debian's package starts a server
_LOOPBACK = "127.0.0.1"

Host = Annotated[str, typer.Argument(metavar="HOST", help="Its name in the fleet, such as web-1.")]


def serve(
    address: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="How hosts reach this machine. Else, loopback only."),
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=65535, help=f"The default is {_PORT}.")
    ] = None,
    nats: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Use your own cluster. Repeat it for each server."),
    ] = None,
    ca: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificate that --nats is trusted by.")
    ] = None,
    silent_after: Annotated[
        str, typer.Option(metavar="TIME", help="Alert when a host is silent for so long.")
    ] = "60s",
    as_json: AsJson = False,
) -> None:
    """Run the hub, with a NATS server of its own or on your cluster."""
    needs.must_have_the_extra()
    from wardfs.fleet import running
    from wardfs.fleet.hub import service

    if nats and (address or port):
        raise BadInput(
            "--address and --port are for the hub's own server. Leave them or --nats out."
        )
    if ca and not nats:
        raise BadInput("--ca goes with --nats. The hub's own server makes its own certificate.")
    cluster, silence = _cluster(nats, ca) if nats else None, needs.seconds(silent_after)
    only_here = "" if nats or address else " Other machines can reach it only with --address."

    def on_ready(servers: Servers) -> None:
        told = f"The hub is ready, at {', '.join(servers.urls)}."
        log.info("%s `wardfs fleet invite NAME` adds a host.%s", told, only_here)
        if as_json:
            print(json.dumps({"urls": servers.urls}), flush=True)

    logs.start("hub")
    running.until_stopped(
        service.serve(cluster, address or _LOOPBACK, port or _PORT, silence, on_ready)
    )


def _cluster(given: list[str], ca: Path | None) -> Servers:
    urls = [url.strip() for each in given for url in each.split(",")]
    if ca is None:
        return Servers(urls=urls)
    with ca.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(membership.LONGEST_TICKET // 2)
    try:
        ssl.create_default_context(cadata=text)
    except (ssl.SSLError, TypeError, ValueError):
        text = ""
    if not text or "PRIVATE KEY" in text:
        raise BadInput(
            f"{visible(str(ca))} must hold a certificate in PEM form, and no private key, since "
            "it goes into every ticket. Name the certificate of your authority alone."
        )
    return Servers(urls=urls, certificate=text)


def invite(
    name: Host,
    owner: Annotated[
        bool, typer.Option("--owner", help="For a device of yours, to watch and decide from.")
    ] = False,
    expires: Annotated[str, typer.Option(metavar="TIME", help="How long it is good for.")] = "1h",
    as_json: AsJson = False,
) -> None:
    """Print a ticket by which one machine can join, once."""
    role: membership.Role = "owner" if owner else "host"
    asked = protocol.Invite(name=name, role=role, seconds=needs.seconds(expires))
    with needs.as_owner() as fleet:
        ticket = Ticket.parse(text := str(fleet.ask(asked)))
    until = timestamp(ticket.expires * 10**9)
    output.report(as_json, {"host": ticket.name, "ticket": text, "expires": until}, text)
    if not as_json:
        told = f"It is a secret, and works once, until {output.when(until)}."
        output.warn(f"On {ticket.name}, give that to `wardfs fleet join`. {told}", "dim")


def remove(name: Host, as_json: AsJson = False) -> None:
    """Shut a host or a device out, or withdraw its ticket. Its events stay."""
    asked = protocol.Remove(name=name)
    with needs.as_owner() as fleet:
        fleet.ask(asked)
    told = (
        f"Removed {asked.name}. Its credentials no longer work, and its wards go on by themselves."
    )
    output.report(as_json, {"host": asked.name}, told, "green")
