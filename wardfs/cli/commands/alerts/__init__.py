"""Where alerts are sent."""

import getpass
import re
import secrets
import sys
import time
from dataclasses import asdict
from typing import Annotated

import typer

from wardfs.cli import session, times
from wardfs.cli.arguments import AllWards, AsJson
from wardfs.cli.commands.alerts import all_wards
from wardfs.cli.commands.mount import every_ward
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput, NoDaemon, WardError
from wardfs.client.ward import send_signed
from wardfs.messages import alerts
from wardfs.setup import shared_receivers
from wardfs.text import counted

app = typer.Typer(no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Your name for it, such as phone.")]
AnyName = Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only this receiver.")]
Everywhere = Annotated[bool, typer.Option("--all", help="Every ward, and those made later.")]
_HEADINGS = ("NAME", "SERVICE", "DIGEST", "LAST MESSAGE")
_FORMS = "Apprise's documentation has the form for each service, such as ntfys://HOST/TOPIC."


@app.command("list")
def list_receivers(ctx: typer.Context, every: AllWards = False, as_json: AsJson = False) -> None:
    """List the receivers, and how the last message to each went. Shows no URL."""
    if every:
        _list_all(as_json)
        return
    ward = session.chosen(ctx)
    found = _receivers(ward)
    if as_json:
        output.print_json([_public(each) for each in found])
    elif found:
        output.table(_HEADINGS, map(_row, found))
    else:
        say(f"Alerts go only to {ward.record.log}.")
        say("To have them sent to you, run `wardfs alerts add NAME`.")


@app.command(context_settings={"allow_extra_args": True})
def add(ctx: typer.Context, name: Name, every: Everywhere = False, as_json: AsJson = False) -> None:
    """Send alerts to an apprise URL, which is asked for, or read from standard input."""
    if ctx.args or "://" in name:
        raise BadInput(
            "Nothing was added. A URL is a secret, and other processes can read a command line. "
            "Run `wardfs alerts add NAME` and paste it, or give it on standard input."
        )
    ward, name = None if every else session.chosen(ctx), alerts.checked_name(name)
    service, url = _asked()
    command = alerts.AddReceiver(name=name, service=service, url=url, salt=secrets.token_hex(16))
    told = f"Alerts now go to {name} ({service})"
    if ward is None:
        _for_all(command, told, as_json)
    else:
        ward.order(command)
        added = next(_public(each) for each in _receivers(ward) if each.name == name)
        output.report(as_json, added, f"{told}.", "green")
    if not as_json:
        everywhere = " --all" if every else ""
        say(f"Try it with `wardfs alerts test {name}`{' in a ward' if every else ''}.")
        say(f"For a daily digest too, run `wardfs alerts digest {name}{everywhere}`.")


@app.command()
def remove(
    ctx: typer.Context, name: Name, every: Everywhere = False, as_json: AsJson = False
) -> None:
    """Send no more alerts to a receiver, and forget its URL."""
    command = alerts.RemoveReceiver(name=name)
    told = f"Alerts no longer go to {command.name}"
    if every:
        _for_all(command, told, as_json)
    else:
        session.chosen(ctx).order(command)
        output.report(as_json, {"name": command.name}, f"{told}.", "green")


@app.command()
def digest(
    ctx: typer.Context,
    name: AnyName = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="The time of day. The default is 08:00.")
    ] = None,
    text: Annotated[
        bool, typer.Option("--text", help="Send lines of the files too, and not only names.")
    ] = False,
    off: Annotated[bool, typer.Option("--off", help="Send it no more.")] = False,
    every: Everywhere = False,
    as_json: AsJson = False,
) -> None:
    """Send the digest each day, with counts and names only unless you allow text."""
    if off and (text or at is not None):
        raise BadInput("Nothing was changed: --off goes with neither --at nor --text.")
    clock = None if off else times.of_day("08:00" if at is None else at)
    command = alerts.SetDigest(name=name, at=clock, text=text)
    whom = command.name or "each receiver"
    told = f"No digest goes to {whom}"
    if clock:
        how = "with lines of the files" if text else "with counts and names only"
        told = f"The digest goes to {whom} at {clock} each day, {how}"
    if every:
        _for_all(command, told, as_json)
    else:
        session.chosen(ctx).order(command)
        output.report(as_json, command.model_dump(exclude={"op"}), f"{told}.", "green")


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


def _for_all(command: all_wards.Order, told: str, as_json: bool) -> None:
    done = all_wards.order(command)
    for folder, why in done.failed.items():
        output.warn(f"{folder} is unchanged. {why}", "red")
    where = [counted(len(done.wards), "ward")] if done.wards else []
    where += ["any ward that you make later"] if done.later_wards else []
    if as_json:
        output.print_json({"name": command.name, **asdict(done)})
    elif where:
        say(f"{told}, for {' and '.join(where)}.", "green")
    if done.failed:
        raise typer.Exit(1)


def _list_all(as_json: bool) -> None:
    found = {str(each.record.directory): _receivers(each) for each in every_ward()}
    listed = [(folder, each) for folder, its in found.items() for each in its]
    later = shared_receivers.listed()
    if as_json:
        both = (*listed, *((None, each) for each in later))
        output.print_json([{"directory": folder, **_public(each)} for folder, each in both])
        return
    rows = [(folder, *_row(each)) for folder, each in listed]
    rows += [(folder, ("none", "yellow")) for folder, its in found.items() if not its]
    rows += [("(wards made later)", *_row(each)[:-1]) for each in later]
    if rows:
        output.table(("FOLDER", *_HEADINGS), rows)
    else:
        say("There is no ward and no receiver yet.")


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
    digest = f"{each.digest_at}{', with text' if each.digest_text else ''}"
    return each.name, each.service, digest if each.digest_at else "off", (told + queued, style)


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
