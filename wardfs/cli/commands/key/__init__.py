"""The keys that may sign for you."""

import os
from typing import Annotated

import typer
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wardfs import home, signing
from wardfs.cli import session
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput, Refused, keyfile, ssh_agent
from wardfs.messages import keys
from wardfs.text import visible

app = typer.Typer(no_args_is_help=True)

# A pasted key is several words, and a private one, pasted by mistake, looks like an option.
_PASTED = {"ignore_unknown_options": True}
_HELP = "A .pub file, its line, or - for standard input."
AnyPublicKey = Annotated[list[str] | None, typer.Argument(metavar="[PUBKEY]", help=_HELP)]
AsPasskey = Annotated[
    bool,
    typer.Option(
        "--passkey", help="Add a phone, by a link and a QR code. Give a name in place of PUBKEY."
    ),
]
WhichKey = Annotated[
    list[str], typer.Argument(metavar="KEY", help="Its fingerprint, comment, .pub file or line.")
]


@app.command("list")
def list_keys(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List the keys that the ward trusts, and those that it once did."""
    found = keys_of(session.chosen(ctx))
    if as_json:
        output.print_json(found)
        return
    output.table(("KEY", "COMMENT", "ADDED", "STATE"), map(_row, found))
    if session.at_terminal():
        say()
        if keyfile.is_secret(file := home.key_file()):
            say(f"You sign with {file}", "dim")
        if held := ssh_agent.one_of([each.fingerprint for each in found if not each.removed]):
            say(f"Your ssh-agent can sign with {held.fingerprint}", "dim")
        say("If every trusted key is lost, see `wardfs key recover --help`.", "dim")


@app.command(context_settings=_PASTED)
def add(
    ctx: typer.Context,
    given: AnyPublicKey = None,
    passkey: AsPasskey = False,
    as_json: AsJson = False,
) -> None:
    """Trust one more key, with all the authority of yours, or a passkey, which can only decide."""
    if not (given or passkey):
        raise BadInput("Give a public key, such as a .pub file. For a phone, use --passkey.")
    ward, words = session.chosen(ctx), " ".join(given or ())
    if passkey:
        from wardfs.cli.commands.key.passkey import add_passkey

        made = add_passkey(ward, words or "passkey", as_json)
        told = f"can now sign in at {made.origin}, and decide for this ward."
        return _report(ward, signing.fingerprint(made), told, as_json)
    key, comment = keyfile.public_or_passkey(words)
    ward.order(keys.AddKey(public_key=f"{signing.public_line(key)} {comment}"))
    _report(ward, signing.fingerprint(key), "can now sign for this ward.", as_json)
    return None


@app.command(context_settings=_PASTED)
def remove(ctx: typer.Context, given: WhichKey, as_json: AsJson = False) -> None:
    """Take a key's authority away, at once. What it signed before stays valid."""
    ward = session.chosen(ctx)
    name = fingerprint_named(keys_of(ward), " ".join(given))
    ward.order(keys.RemoveKey(fingerprint=name))
    _report(ward, name, "can no longer sign for this ward.", as_json)


@app.command(context_settings=_PASTED)
def recover(ctx: typer.Context, given: AnyPublicKey = None, as_json: AsJson = False) -> None:
    """For the owner whose key is lost: trust a new key, and drop all others.

    The daemon must be stopped. The new key is PUBKEY, or else your key file, which is made if it
    is missing. This is logged, and alerted at the next mount.
    """
    from wardfs.setup import lost_key

    ward = session.chosen(ctx)
    ward.record.must_be_in_reach()
    if ward.is_running():
        raise Refused(
            "No key is recovered while the ward's daemon runs, and `unmount` needs the lost key.\n"
            f"If you own this ward, stop the agent, run `kill {ward.status().pid}`, and try again."
        )
    name, dropped = lost_key.recover(
        ward.record, lambda: keyfile.public(" ".join(given)) if given else (_own_key(), "")
    )
    if as_json:
        output.print_json({"fingerprint": name, "removed": dropped})
        return
    say(f"{name} is now the ward's only key.", "green")
    say(f"No longer trusted: {', '.join(dropped)}")
    say(f"This is in the ledger. Run {ward.record.command('mount')}, which raises an alert of it.")


def keys_of(ward: Session) -> list[keys.Key]:
    return [keys.Key.model_validate(each) for each in ward.ask(keys.Keys())]


def _row(key: keys.Key) -> tuple[output.Cell, ...]:
    state = (f"removed {output.when(key.removed)}", "dim") if key.removed else ("trusted", "green")
    comment = f"{key.comment} (passkey at {key.passkey_at})" if key.passkey_at else key.comment
    return key.fingerprint, comment, output.when(key.added), state


def _report(ward: Session, name: str, told: str, as_json: bool) -> None:
    if as_json:
        output.print_json(next(each for each in keys_of(ward) if each.fingerprint == name))
    else:
        say(f"{name} {told}", "green")


def fingerprint_named(known: list[keys.Key], given: str) -> str:
    named = [
        key.fingerprint
        for key in known
        if given and given in (key.comment, key.fingerprint.removeprefix("SHA256:"))
        if not key.removed
    ]
    if len(named) > 1:
        raise BadInput(f"{len(named)} keys have that comment. Give one of: {', '.join(named)}")
    if named or given.startswith("SHA256:"):
        return named[0] if named else given
    if given != "-" and not keyfile.is_pasted(given) and not os.path.exists(given):
        raise BadInput(
            f"No key or file is called {visible(given)}. Give a fingerprint from `wardfs key list`."
        )
    return signing.fingerprint(keyfile.public_or_passkey(given)[0])


def _own_key() -> Ed25519PublicKey:
    try:
        return keyfile.own(session.asker(), output.made_key)
    except (BadInput, Refused) as error:
        error.add_note("If that key is of no more use, move it away: a new one is then made.")
        raise
