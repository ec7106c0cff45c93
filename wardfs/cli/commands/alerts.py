"""Where alerts are sent."""

import getpass
import re
import secrets
import sys
import time
from typing import Annotated

import typer

from wardfs.cli import session
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput, NoDaemon, WardError
from wardfs.client.ward import send_signed
from wardfs.messages import alerts
from wardfs.text import counted

app = typer.Typer(no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Your name for it, such as phone.")]
AnyName = Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only this receiver.")]
_FORMS = "Apprise's documentation has the form for each service, such as ntfys://HOST/TOPIC."


@app.command("list")
def list_receivers(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List the receivers, and how the last message to each went. Shows no URL."""
    ward = session.chosen(ctx)
    found = _receivers(ward)
    if as_json:
        output.print_json([_public(each) for each in found])
    elif found:
        output.table(("NAME", "SERVICE", "LAST MESSAGE"), map(_row, found))
    else:
        say(f"Alerts go only to {ward.record.log}.")
        say("To have them sent to you, run `wardfs alerts add NAME`.")


@app.command(context_settings={"allow_extra_args": True})
def add(ctx: typer.Context, name: Name, as_json: AsJson = False) -> None:
    """Send alerts to an apprise URL, which is asked for, or read from standard input."""
    if ctx.args or "://" in name:
        raise BadInput(
            "Nothing was added. A URL is a secret, and other processes can read a command line. "
            "Run `wardfs alerts add NAME` and paste it, or give it on standard input."
        )
    ward, name = session.chosen(ctx), alerts.checked_name(name)
    service, url = _asked()
    ward.order(alerts.AddReceiver(name=name, service=service, url=url, salt=secrets.token_hex(16)))
    if as_json:
        output.print_json(next(_public(each) for each in _receivers(ward) if each.name == name))
    else:
        say(f"Alerts now go to {name} ({service}).", "green")
        say(f"Try it with `wardfs alerts test {name}`.")


@app.command()
def remove(ctx: typer.Context, name: Name, as_json: AsJson = False) -> None:
    """Send no more alerts to a receiver, and forget its URL."""
    command = alerts.RemoveReceiver(name=name)
    session.chosen(ctx).order(command)
    output.report(
        as_json, {"name": command.name}, f"Alerts no longer go to {command.name}.", "green"
    )


@app.command("test")
def try_out(ctx: typer.Context, name: AnyName = None, as_json: AsJson = False) -> None:
    """Have the daemon send a message to each receiver, and say how it went."""
    ward, command = session.chosen(ctx), alerts.TryReceivers(name=name)
    number = send_signed(ward, command)
    deadline = time.monotonic() + alerts.PATIENCE + 10
    while True:
        found = [each for each in _receivers(ward) if command.name in (None, each.name)]
        if all(each.test >= number for each in found):
            break
        if time.monotonic() > deadline:
            raise NoDaemon(f"The daemon did not say how the test went. Read {ward.record.log}.")
        time.sleep(0.2)
    if as_json:
        output.print_json([{"name": each.name, "failure": each.test_failure} for each in found])
    for each in () if as_json else found:
        if each.test_failure:
            say(f"{each.name} did not get the test: {each.test_failure}.", "red")
        else:
            say(f"{each.name} took the test message.", "green")
    if any(each.test_failure for each in found):
        if not as_json:
            say("Check the service. To correct a URL, remove the receiver and add it again.")
        raise typer.Exit(1)


def _receivers(ward: Session) -> list[alerts.Receiver]:
    return [alerts.Receiver.model_validate(each) for each in ward.ask(alerts.Receivers())]


def _public(receiver: alerts.Receiver) -> dict[str, object]:
    return receiver.model_dump(exclude={"test", "test_failure"})


def _row(each: alerts.Receiver) -> tuple[output.Cell, ...]:
    told, style = "none yet", "dim"
    if each.tried and each.failure:
        told, style = f"failed {output.when(each.tried)}: {each.failure}", "red"
    elif each.tried:
        told, style = f"sent {output.when(each.tried)}", "green"
    queued = f"; {counted(each.queued, 'alert')} queued" if each.queued else ""
    return each.name, each.service, (told + queued, style)


def _asked() -> tuple[str, str]:
    """Ask for a URL, and return its service's name with it. No message quotes it."""
    try:
        import apprise
    except ImportError:
        raise WardError(
            "Sending alerts needs apprise. Install wardfs with its `alerts` extra, such as by "
            f"`{sys.executable} -m pip install 'apprise>=2.4'`."
        ) from None
    if session.at_terminal():
        text = getpass.getpass("Apprise URL (not shown): ")
    else:
        data = sys.stdin.buffer.read(1 << 16) if sys.stdin else b""
        text = data.decode("utf-8-sig", "replace")
    if "\0" in text or "\ufffd" in text:
        raise BadInput("Nothing was added: the URL is not UTF-8 text. Save it as UTF-8.")
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    if len(lines) != 1 or len(lines[0]) > alerts.LONGEST_URL or re.search(r"\s\w+://", lines[0]):
        raise BadInput(
            f"Nothing was added. Give one URL, of up to {alerts.LONGEST_URL:,} characters, "
            f"on standard input or at the prompt. {_FORMS}"
        )
    if not (service := apprise.Apprise.instantiate(lines[0])):
        raise BadInput(f"Nothing was added: apprise does not take that URL. {_FORMS}")
    if not service.enabled:
        raise BadInput(
            f"Nothing was added: apprise needs another package for {service.service_name}. "
            "`apprise --details` names it."
        )
    return str(service.service_name), lines[0]
