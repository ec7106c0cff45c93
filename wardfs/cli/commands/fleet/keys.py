"""fleet trust and distrust: `key add` and `key remove`, for many wards."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer

from wardfs import signing
from wardfs.cli.arguments import AsJson
from wardfs.cli.commands import key as ward_keys
from wardfs.cli.commands.fleet import needs, results
from wardfs.cli.commands.fleet.needs import Every
from wardfs.cli.commands.fleet.results import Result
from wardfs.cli.commands.fleet.sessions import RemoteSession, sessions
from wardfs.client import BadInput, NoDaemon, WardError, keyfile, status_checks
from wardfs.messages import Message, keys
from wardfs.messages.once import LONGEST_LIFE

_A_DAY = 86400

Wards = Annotated[
    list[str] | None,
    typer.Option("--ward", metavar="WARD", help="HOST, or HOST:FOLDER. May be repeated."),
]


def trust(
    given: ward_keys.AnyPublicKey = None,
    passkey: ward_keys.AsPasskey = False,
    wards: Wards = None,
    every: Every = False,
    as_json: AsJson = False,
) -> None:
    """Have the chosen wards trust one more key, or a passkey."""
    needs.must_choose(wards, every)
    if not (given or passkey):
        raise BadInput("Give a public key, such as a .pub file. For a phone, use --passkey.")
    words = " ".join(given or ["passkey"])
    with needs.as_owner() as fleet:
        chosen, first = sessions(fleet, needs.chosen(fleet, wards), _A_DAY), None
        key: signing.PublicKey
        if passkey:
            from wardfs.cli.commands.key.passkey import add_passkey

            first = _one_that_answers(chosen)
            key, comment = add_passkey(first, words, as_json), words
        else:
            key, comment = keyfile.public_or_passkey(words)
        name = signing.fingerprint(key)
        command = keys.AddKey(public_key=f"{signing.public_line(key)} {comment}")
        done = [
            Result(ward, "changed")
            if ward is first
            else _ordered(ward, command, lambda trusted: name in trusted)
            for ward in chosen
        ]
    results.report(done, as_json, fingerprint=name)


def distrust(
    given: ward_keys.WhichKey, wards: Wards = None, every: Every = False, as_json: AsJson = False
) -> None:
    """Take a key's authority away in the chosen wards. For an offline host, that waits."""
    needs.must_choose(wards, every)
    with needs.as_owner() as fleet:
        chosen = sessions(fleet, needs.chosen(fleet, wards), LONGEST_LIFE)
        known: dict[str, keys.Key] = {}
        for ward in chosen:
            with suppress(WardError):
                found = ward_keys.keys_of(ward)
                known |= {each.fingerprint: each for each in found if not each.removed}
        name = ward_keys.fingerprint_named(list(known.values()), " ".join(given))
        command = keys.RemoveKey(fingerprint=name)
        done = [_ordered(ward, command, lambda trusted: name not in trusted) for ward in chosen]
    results.report(done, as_json, fingerprint=name)


def _one_that_answers(wards: list[RemoteSession]) -> RemoteSession:
    for ward in wards:
        with suppress(WardError):
            ward.must_answer()
            return ward
    raise NoDaemon("None of those wards answers now. `wardfs fleet status` says why.")


def _ordered(ward: RemoteSession, command: Message, is_done: Callable[[list[str]], bool]) -> Result:
    """Send a command, unless the keys that the ward trusts now show that there is no need."""
    with suppress(WardError):
        ward.must_answer()
        if is_done(status_checks.trusted(ward.ask)):
            return Result(ward, "unchanged")
    return results.of_order(ward, command)
