"""One exchange on the control socket."""

import json
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from wardfs import errors, mountpoint
from wardfs.errors import NoDaemon, OverLimit, WardError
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
from wardfs.text import size, visible

if TYPE_CHECKING:  # a query needs no key, and cryptography is slow to load
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

OnProgress = Callable[[int, int], None]

_GREETING_WITHIN = 10  # seconds
_SILENCE = 120


class NotRunning(NoDaemon):
    """There is no daemon at all, as against one that is stuck."""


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
    with _connected(record) as (_, _, greeting):
        return greeting


def exchange(
    record: Record,
    request: Message,
    key: "Ed25519PrivateKey | None",
    on_progress: OnProgress | None,
) -> Any:
    with _connected(record) as (link, answers, greeting):
        if len(getattr(request, "data", b"")) > greeting.most_bytes:
            raise OverLimit(
                "Nothing was changed: a guarded file may have at most "
                f"{size(greeting.most_bytes)}. Raise max_surface_bytes under [wardfs] in ward.toml."
            )
        link.settimeout(_SILENCE)
        envelope = sealed(request, record.id, greeting.nonce, key, greeting.form)
        with suppress(ConnectionError):  # the daemon has refused already, and its answer says why
            if len(envelope) > LONGEST_UNANNOUNCED:
                upload = requests.Upload(length=len(envelope))
                link.sendall(sealed(upload, record.id, greeting.nonce, key, greeting.form))
            link.sendall(envelope)
        while "progress" in (answer := json.loads(answers.readline())):
            if on_progress:
                on_progress(*answer["progress"])
    if "error" in answer:
        kind, message = answer["error"]
        raise _KINDS.get(kind, WardError)(message)
    return answer["result"]


@contextmanager
def _connected(record: Record) -> Iterator[tuple[socket.socket, BinaryIO, Greeting]]:
    name = visible(str(record.directory))
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as answers:
        # With Python's own timeout, `connect` would fail at once whenever the backlog is full.
        link.setsockopt(
            socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", _GREETING_WITHIN, 0)
        )
        try:
            with record.socket_address() as address:
                link.connect(address)
            link.settimeout(_GREETING_WITHIN)
            greeting = Greeting.model_validate(json.loads(answers.readline()))
            if greeting.protocol != PROTOCOL:
                raise NoDaemon(
                    "The daemon is from another release of wardfs. Stop it with SIGTERM, "
                    f"then run {record.command('mount')}."
                )
            yield link, answers, greeting
        except (FileNotFoundError, ConnectionRefusedError):
            record.must_be_whole()
            is_dead = mountpoint.is_mounted(record.directory)
            state = "has lost its daemon" if is_dead else "is not mounted"
            raise NotRunning(f"{name} {state}. Run {record.command('mount')}.") from None
        except (OSError, ValueError) as error:
            raise NoDaemon(
                f"The daemon of {name} does not answer. Try again, or read {record.log}."
            ) from error


_KINDS: dict[str, type[WardError]] = {
    "BadInput": errors.BadInput,
    "PolicyError": errors.BadInput,
    "Refused": errors.Refused,
    "ReadOnly": errors.ReadOnly,
    "OverLimit": errors.OverLimit,
}
