"""Keeps the familiar from mounting a filesystem of its own over the ward, or over a part of it.

fusermount3 is setuid, and lets any user mount on what that user may write, which the ward's folders
are. But it first asks for the type of the filesystem there, and gives up if it gets no answer.
"""

import errno
import re
from contextlib import suppress
from pathlib import Path

from pyfuse3 import FUSEError, RequestContext


def refuse_fusermount(ctx: RequestContext) -> None:
    """It is known by being setuid root, since its caller could choose its name."""
    with suppress(OSError):
        if re.search(rb"\nUid:\t[1-9]\d*\t0\t", Path(f"/proc/{ctx.pid}/status").read_bytes()):
            raise FUSEError(errno.EPERM)
