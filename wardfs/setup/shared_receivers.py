"""The receivers that each new ward starts with, which `wardfs alerts add --all` notes.

They are kept in the data folder, each with the owner's signature. A ward takes only those that a
key of its own has signed, so writing to that file redirects no alert. Once a ward has taken its
receivers, the file means nothing to it.
"""

import base64
import hashlib
import json
import time
from collections.abc import Collection

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import BaseModel

from wardfs import disk, home, signing
from wardfs.errors import BadInput, OverLimit, StoreBroken
from wardfs.home import Record
from wardfs.messages import alerts, keys
from wardfs.operations import receivers
from wardfs.setup import offline
from wardfs.store.files import alert_files
from wardfs.store.files.alert_files import Receiver, Subscription
from wardfs.text import some

_FILE = "alerts"


class Signed(BaseModel, defer_build=True):
    receiver: Receiver
    key: str  # an OpenSSH line
    signature: str

    def is_by(self, name: str, fingerprints: Collection[str]) -> bool:
        try:
            key, signature = signing.parse_public_line(self.key), base64.b64decode(self.signature)
        except (BadInput, ValueError):
            return False
        fits = signing.is_signed(key, signature, _statement(name, self.receiver))
        return fits and signing.fingerprint(key) in fingerprints


def read() -> dict[str, Signed]:
    file = home.data_folder() / _FILE
    try:
        said = json.loads(file.read_bytes())["receivers"]
        return {name: Signed.model_validate(each) for name, each in said.items()}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise StoreBroken(  # with no cause: pydantic's would quote the URL
            f"{file} is damaged, so a new ward gets no receiver. "
            "Delete it, and add the receivers again with `wardfs alerts add NAME --all`."
        ) from None


def save(known: dict[str, Signed]) -> None:
    (folder := home.data_folder()).mkdir(0o700, parents=True, exist_ok=True)
    if known:
        said = {"receivers": {name: each.model_dump() for name, each in known.items()}}
        disk.replace(folder / _FILE, json.dumps(said).encode(), 0o600)
    else:
        (folder / _FILE).unlink(missing_ok=True)
    disk.sync_folder(folder)


def listed() -> list[alerts.Receiver]:
    return [receivers.shown(name, each.receiver) for name, each in read().items()]


def changed(
    known: dict[str, Signed],
    command: alerts.AddReceiver | alerts.RemoveReceiver | alerts.SetDigest,
    key: Ed25519PrivateKey,
) -> dict[str, Signed]:
    """The receivers after a command. Only what this key had signed is signed again."""
    ours, now = [signing.fingerprint(key.public_key())], time.time_ns()
    genuine = {name: each.receiver for name, each in known.items() if each.is_by(name, ours)}
    match command:
        case alerts.RemoveReceiver():
            return {name: each for name, each in known.items() if name != command.name}
        case alerts.AddReceiver():
            kept = {n: e for n, e in known.items() if command.url != e.receiver.url}
            old = genuine.get(command.name)
            wish = old.digest if old and old.url == command.url else None
            new = Receiver(service=command.service, url=command.url, added=now, digest=wish)
            if len(kept.keys() - {command.name}) >= alerts.MOST_RECEIVERS:
                raise OverLimit(f"A ward may have {alerts.MOST_RECEIVERS} receivers. Remove one.")
            return kept | {command.name: _signed(command.name, new, key)}
    wish = Subscription(at=command.at, text=command.text, made=now) if command.at else None
    return known | {
        name: _signed(name, each.model_copy(update={"digest": wish}), key)
        for name, each in genuine.items()
        if command.name in (None, name)
    }


def hand_to(record: Record) -> str | None:
    """Give them to a ward whose daemon has never run. Returns a warning if it lacks any."""
    try:
        if not (known := read()):
            return None
    except StoreBroken as error:
        return str(error)
    answer = offline.exchange(record, keys.Keys(), None, None)
    assert isinstance(answer, list)
    trusted = {each["fingerprint"] for each in answer if not each["removed"]}
    taken = {n: _anew(each.receiver) for n, each in known.items() if each.is_by(n, trusted)}
    if taken:
        alert_files.save_receivers(record.state, taken)
    if left := sorted(known.keys() - taken.keys()):
        return (
            f"This ward sends no alerts to {some(left)}: no key that it trusts signed what "
            f"{home.data_folder() / _FILE} says. Run `wardfs alerts add NAME --all` again."
        )
    return None


def _anew(receiver: Receiver) -> Receiver:
    """The receiver as of now, so that no digest is owed for the time before the ward."""
    now = time.time_ns()
    digest = receiver.digest and receiver.digest.model_copy(update={"made": now})
    return receiver.model_copy(update={"added": now, "digest": digest})


def _signed(name: str, receiver: Receiver, key: Ed25519PrivateKey) -> Signed:
    signature = base64.b64encode(key.sign(_statement(name, receiver))).decode()
    return Signed(receiver=receiver, key=signing.public_line(key.public_key()), signature=signature)


def _statement(name: str, receiver: Receiver) -> bytes:
    wish = receiver.digest
    said = [name, receiver.service, receiver.url, wish and [wish.at, wish.text]]
    return f"wardfs:receiver:v1 {hashlib.sha256(json.dumps(said).encode()).hexdigest()}".encode()
