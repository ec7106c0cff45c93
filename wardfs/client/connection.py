"""One request to a daemon: signed, sent and answered."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from wardfs.control_socket import Link, connected
from wardfs.control_socket import OnProgress as OnProgress
from wardfs.errors import NoDaemon, OverLimit
from wardfs.home import Record
from wardfs.messages import (
    LONGEST_UNANNOUNCED,
    PROTOCOL,
    Envelope,
    Greeting,
    Message,
    line,
    requests,
)
from wardfs.text import size

if TYPE_CHECKING:  # a query needs no key, and cryptography is slow to load
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    from wardfs.client.deferred import Key

_GREETING_WITHIN = 10  # seconds
_SILENCE = 120


def sealed(
    request: Message,
    ward_id: str,
    nonce: str,
    key: "Ed25519PrivateKey | None",
    form: int | None = None,
) -> bytes:
    """The line that carries a request, signed in the newest form that `form` allows.

    The ward's id is ours to say: a socket must not be able to get a signature for another.
    """
    text = json.dumps(request.model_dump())
    if key is None:
        return line(Envelope(request=text))
    from wardfs import signing
    from wardfs.messages.recorded import recorded

    if form == signing.OLD_FORM:
        statement = signing.statement(ward_id, nonce, text, form)
    else:
        statement = signing.statement(ward_id, nonce, recorded(text, request))
    name = signing.fingerprint(key.public_key())
    return line(Envelope(request=text, key=name, signature=key.sign(statement)))


def greeting_of(record: Record) -> Greeting:
    with connected(record, _GREETING_WITHIN) as link:
        return _greeting(record, link)


def exchange(
    record: Record,
    request: Message,
    key: "Key | None",
    on_progress: OnProgress | None,
) -> Any:
    if key is not None:
        from wardfs.client import deferred

        if isinstance(key, deferred.Signer):
            return deliver(record, deferred.sealed(record.id, request, key), on_progress)
    with connected(record, _GREETING_WITHIN) as link:
        greeting = _greeting(record, link)
        if len(getattr(request, "data", b"")) > greeting.most_bytes:
            raise OverLimit(
                "Nothing was changed: a guarded file may have at most "
                f"{size(greeting.most_bytes)}. Raise max_surface_bytes under [wardfs] in ward.toml."
            )
        link.socket.settimeout(_SILENCE)
        envelope = sealed(request, record.id, greeting.nonce, key, greeting.form)
        with suppress(ConnectionError):  # the daemon has refused already, and its answer says why
            if len(envelope) > LONGEST_UNANNOUNCED:
                upload = requests.Upload(length=len(envelope))
                link.socket.sendall(sealed(upload, record.id, greeting.nonce, key, greeting.form))
            link.socket.sendall(envelope)
        return link.result(on_progress)


def deliver(record: Record, envelope: Envelope, on_progress: OnProgress | None = None) -> Any:
    """Hand the daemon an envelope that was made elsewhere: a query, or a deferred request."""
    said = line(envelope)
    with connected(record, _GREETING_WITHIN) as link:
        _greeting(record, link)
        link.socket.settimeout(_SILENCE)
        with suppress(ConnectionError):  # as in `exchange`
            if len(said) > LONGEST_UNANNOUNCED and envelope.once:
                upload = json.dumps(requests.Upload(length=len(said)).model_dump())
                link.socket.sendall(line(envelope.model_copy(update={"request": upload})))
            link.socket.sendall(said)
        return link.result(on_progress)


def _greeting(record: Record, link: Link) -> Greeting:
    if (greeting := Greeting.model_validate(link.greeting)).protocol != PROTOCOL:
        raise NoDaemon(
            "The daemon is from another release of wardfs. Stop it with SIGTERM, "
            f"then run {record.command('mount')}."
        )
    return greeting
