"""What a deferred request is bound to in place of the daemon's nonce: its own id, and an expiry.

A request is deferred if it is signed with no connection to the daemon: by a passkey, whose touch
may take longer than a nonce lives, or for a host that is away. The ward records the ids that it
has used. The text of a `Once` has a dot, which no nonce of the daemon's has.
"""

import re
import secrets
import time
from typing import NamedTuple

from wardfs.errors import Refused

LONGEST_LIFE = 30 * 24 * 3600  # seconds
PATTERN = r"^[0-9a-f]{32}\.[1-9][0-9]{0,11}$"
USED = "That signed request has reached this ward before, and it works only once."


class Once(NamedTuple):
    id: str
    expires: int  # in seconds since the epoch

    def __str__(self) -> str:
        return f"{self.id}.{self.expires}"

    @classmethod
    def lasting(cls, seconds: float) -> "Once":
        return cls(secrets.token_hex(16), int(time.time() + seconds))

    @classmethod
    def read(cls, text: str | None) -> "Once":
        """Read what `str` made of one. Raises ValueError for any other text."""
        if text is None or not re.fullmatch(PATTERN, text):
            raise ValueError("it has no id and expiry")
        name, expires = text.split(".")
        return cls(name, int(expires))


def was_used(error: Exception) -> bool:
    """Whether the daemon refused a request only because it has had it before."""
    return isinstance(error, Refused) and str(error).startswith(USED)
