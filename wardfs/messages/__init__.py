"""What travels over the control socket, as JSON, one value a line.

The daemon sends a `Greeting` and the client an `Envelope`. The daemon then sends any number of
`{"progress": [done, total]}`, one `{"result": ...}` or `{"error": ...}`, and hangs up.

An envelope of more than `LONGEST_UNANNOUNCED` bytes follows one with a signed `Upload`, so that
only the principal can make the daemon read much. A deferred request has only its one signature,
so its `Upload` shows that, with the digest of the request that was signed.
"""

import base64
import json
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from wardfs.messages import once

PROTOCOL = 1
LONGEST_UNANNOUNCED = 1 << 16

_EARLIEST, _LATEST = -62_135_596_800 * 10**9, 253_402_300_799 * 10**9  # the years 1 to 9999

Binary = Annotated[
    bytes,
    BeforeValidator(lambda v: base64.b64decode(v, validate=True) if isinstance(v, str) else v),
    PlainSerializer(lambda value: base64.b64encode(value).decode()),
]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Greeting(Message):
    protocol: int
    nonce: str  # good for this connection's one request
    most_bytes: int  # of a file's content
    form: int = 1  # of the statement to sign: a daemon that names none knows only the first


class Assertion(Message):
    """What a passkey signs in a statement's place. The client's data names the statement's hash."""

    authenticator_data: Binary
    client_data: Binary


_Once = Annotated[str, Field(pattern=once.PATTERN)]
_Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Envelope(Message):
    request: str  # JSON, kept as text because what is signed is made from its very bytes
    key: str | None = None
    signature: Binary = b""
    once: _Once | None = None  # of a deferred request, which is signed over this as its nonce
    assertion: Assertion | None = None  # if the key is a passkey
    digest: _Digest | None = None  # that a deferred request's statement names, for its `Upload`


def line(value: Any) -> bytes:
    """Encode one line of JSON, by the standard library: names need not be UTF-8 for it."""
    return json.dumps(value, default=BaseModel.model_dump).encode() + b"\n"


def timestamp(nanoseconds: int) -> str:
    """A request may name any time, so one beyond the calendar is given as the calendar's end."""
    moment = datetime.fromtimestamp(min(max(nanoseconds, _EARLIEST), _LATEST) / 1e9, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
