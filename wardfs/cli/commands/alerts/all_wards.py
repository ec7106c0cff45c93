"""What `--all` does for `alerts add`, `remove` and `digest`.

Each ward is sent the same signed command that it would get by itself, so `--all` gives nobody a
power over its receivers that they had not. Then the command is noted for the wards to come.
"""

from dataclasses import dataclass, field

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import home
from wardfs.cli import session
from wardfs.cli.commands.mount import OneOfMany, every_ward
from wardfs.cli.render import output
from wardfs.client import BadInput, Refused, WardError, keyfile
from wardfs.messages import alerts
from wardfs.setup import shared_receivers

Order = alerts.AddReceiver | alerts.RemoveReceiver | alerts.SetDigest


@dataclass(slots=True)
class Done:
    wards: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # folder: why
    later_wards: bool = False


def order(command: Order) -> Done:
    known, done, key = shared_receivers.read(), Done(), None
    for ward in every_ward():
        try:
            if _concerns(command, [each["name"] for each in ward.ask(alerts.Receivers())]):
                _send(ward, command)
                done.wards.append(str(ward.record.directory))
                key = key or ward.key()
        except WardError as error:
            done.failed[str(ward.record.directory)] = str(error)
    # Whoever no ward obeys does not decide for later ones.
    if _concerns(command, list(known)) and (done.wards or not done.failed):
        changed = shared_receivers.changed(known, command, key or _own_key(command))
        shared_receivers.save(changed)
        done.later_wards = changed != known or isinstance(command, alerts.AddReceiver)
    if not (done.wards or done.failed or done.later_wards):
        which = f"a receiver called {command.name}" if command.name else "a receiver"
        raise BadInput(f"No ward has {which}. `wardfs alerts list --all` shows what there is.")
    return done


def _concerns(command: Order, names: list[str]) -> bool:
    is_known = command.name in names if command.name else bool(names)
    return is_known or isinstance(command, alerts.AddReceiver)


def _send(ward: OneOfMany, command: Order) -> None:
    if ward.is_running():
        ward.order(command)
    else:
        ward.order_offline(command)


def _own_key(command: Order) -> Ed25519PrivateKey:
    """The user's key, when no ward is there to ask. Before their first ward, it is made."""
    file = home.key_file()
    if key := keyfile.load(file, session.asker()):
        return key
    if file.exists() or not isinstance(command, alerts.AddReceiver):
        raise Refused(
            "Nothing was changed. Only the owner can do that: name your key in WARDFS_KEY."
        )
    key = keyfile.create(file)
    output.made_key(file)
    return key
