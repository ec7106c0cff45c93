"""What a machine needs to reach its hub, and the ticket by which it first gets that."""

import base64
import ipaddress
import json
import re
import zlib
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from wardfs.errors import BadInput
from wardfs.fleet import files
from wardfs.messages import Message, line
from wardfs.text import visible

Role = Literal["host", "owner"]
LONGEST_TICKET = 1 << 16

_PREFIX = "wardfs-ticket-1."


def checked_name(name: str) -> str:
    """Pass a member's name, which goes into NATS subjects."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}", name):
        raise BadInput(
            f"{visible(name[:80]) or 'An empty name'} cannot name a host. Use up to 63 ASCII "
            "letters, digits, dots, dashes or underscores, such as web-1."
        )
    return name.lower()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def checked_url(url: str) -> str:
    """Pass a server's address, if it is on loopback or has TLS."""
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("nats", "tls") and parts.port and "@" not in parts.netloc
    except ValueError:
        is_whole = False
    if not (is_whole and parts.hostname):
        raise BadInput("A NATS server's address is tls://NAME:PORT, with no user or password.")
    if parts.scheme == "nats" and not is_loopback(parts.hostname):
        raise BadInput(
            f"{visible(url)} is not on loopback, so TLS is required. Give the server a "
            f"certificate, and name it as tls://{visible(parts.netloc)}."
        )
    return url


Name = Annotated[str, AfterValidator(checked_name)]


class Servers(Message):
    """Where the hub's NATS servers are, and how to know them."""

    urls: Annotated[list[Annotated[str, AfterValidator(checked_url)]], Field(min_length=1)]
    certificate: str | None = None  # the only one to trust, in place of the system's
    tls_name: str | None = None  # the name in it, if that is not the address


class Login(Message):
    """A NATS user."""

    name: str
    jwt: str
    seed: Annotated[str, Field(pattern="^SU[A-Z2-7]{56}$", repr=False)]


class Membership(files.Stored):
    servers: Servers
    login: Login
    sends_texts: bool = True

    @property
    def name(self) -> str:
        return self.login.name


def file(role: Role) -> Path:
    return files.folder() / f"{role}.json"


def read(role: Role) -> Membership | None:
    return files.read(Membership, file(role), "Join again, with a new ticket.")


def required(role: Role) -> Membership:
    if found := read(role):
        return found
    if role == "host":
        raise BadInput(
            "This host is in no fleet. Run `wardfs fleet invite NAME` on the hub, and give the "
            "ticket to `wardfs fleet join` here."
        )
    raise BadInput(
        "This machine is neither a hub nor an owner's device. Start a hub with `wardfs fleet "
        "serve`, or give a ticket from `wardfs fleet invite NAME --owner` to `wardfs fleet join`."
    )


class Ticket(Message):
    """A login that expires, and that can ask only for one of the member's own."""

    servers: Servers
    login: Login
    name: Name
    role: Role
    expires: Annotated[int, Field(ge=0, lt=1 << 33)]  # seconds since the epoch

    def text(self) -> str:
        return _PREFIX + base64.urlsafe_b64encode(zlib.compress(line(self))).decode().rstrip("=")

    @classmethod
    def parse(cls, text: str) -> "Ticket":
        """Read a ticket, though a mail or a terminal may have folded it. No message quotes it."""
        packed = "".join(text.split())
        if not packed.startswith(_PREFIX):
            raise BadInput(
                f"That is no ticket: one starts with `{_PREFIX}`, and is plain UTF-8 text. "
                "`wardfs fleet invite NAME` on the hub prints one."
            )
        try:
            data = base64.urlsafe_b64decode(packed.removeprefix(_PREFIX) + "==")
            unpacker = zlib.decompressobj()
            said = unpacker.decompress(data, LONGEST_TICKET)
            if unpacker.eof:  # and so its checksum fits
                return cls.model_validate(json.loads(said))
        except (ValueError, zlib.error, RecursionError):
            pass
        raise BadInput("That ticket is cut short or damaged. Copy all of it again.")
