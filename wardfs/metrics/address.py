"""The ADDRESS of `wardfs metrics --listen`."""

import ipaddress
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from wardfs.errors import BadInput
from wardfs.text import visible


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        """For an address that a socket is bound to, whose host is a number."""
        return ipaddress.ip_address(self.host).is_loopback


def parsed(given: str) -> Address:
    """Read HOST:PORT. A port alone is on loopback, and :PORT is on every IPv4 address."""
    text = f"127.0.0.1:{given}" if given.isdecimal() else given
    with suppress(ValueError):
        parts = urlsplit(f"//{text}")
        if parts.port is not None and parts.netloc == text and "@" not in text:
            return Address(parts.hostname or "0.0.0.0", parts.port)
    raise BadInput(
        f'"{visible(given)}" is no address to listen on. Give a port up to 65535, such as 9464, '
        "or a host and a port, such as 10.0.0.5:9464 or [::1]:9464."
    )
