"""`key add --passkey`: shows a link, waits for a device's passkey, and signs that in."""

import io
import json
import sys
from importlib.util import find_spec

import typer

from wardfs import signing
from wardfs.cli import session
from wardfs.cli.render import output
from wardfs.cli.session import Session
from wardfs.client import BadInput, Refused, invitation, keyfile, status_checks
from wardfs.client.ward import fingerprint_of
from wardfs.messages import keys


def add_passkey(ward: Session, name: str, as_json: bool) -> signing.Passkey:
    if name.startswith("-") or keyfile.is_pasted(name) or not name.isprintable():
        raise BadInput("With --passkey, give only a plain name for it, such as `phone`, or none.")
    _must_be_able_to_sign(ward)  # before a device makes a passkey that would be of no use
    with invitation.invited() as invited:
        _show_link(invited.link, as_json)
        key = invited.passkey()
        output.warn(
            f"A device has answered. Its page shows the code {invitation.code_of(key)}.", ""
        )
        if session.at_terminal() and not typer.confirm("Is that your device's code?", err=True):
            raise Refused(
                "The passkey was not added. Someone else may have seen the link, "
                "so keep the next one to yourself."
            )
        ward.order(keys.AddKey(public_key=f"{signing.public_line(key)} {name}"))
        invited.note_added()
    return key


def _must_be_able_to_sign(ward: Session) -> None:
    ward.must_answer()
    if fingerprint_of(ward) not in status_checks.trusted(ward.ask):
        raise Refused(
            "A key that the ward trusts must sign the passkey in, and you have none here. Name "
            "its file in WARDFS_KEY, or put it in ssh-agent. `wardfs key list` shows the keys."
        )


def _show_link(link: str, as_json: bool) -> None:
    """With --json the link is a line of its own, before the new key."""
    if not as_json and find_spec("segno"):
        import segno

        # Light blocks on black, which a scanner needs whatever the terminal's own colours are.
        blocks = io.StringIO()
        segno.make(link, error="l", micro=False).terminal(blocks, compact=True, border=2)
        for row in blocks.getvalue().splitlines():
            print(f"\x1b[97;40m{row}\x1b[0m" if sys.stdout.isatty() else row)
    print(json.dumps({"url": link}) if as_json else link)
    output.warn(
        "Open that link on the device that is to have the passkey, and show it to nobody else. "
        f"It works once, within {invitation.LIFE // 60} minutes. Waiting...",
        "dim",
    )
