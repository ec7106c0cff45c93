"""The little of FUSE's wire format that is needed while no libfuse reads the device."""

import errno
import os
import struct
from collections.abc import Iterator
from contextlib import suppress

_IN, _OUT = struct.Struct("=IIQQIII4x"), struct.Struct("=IiQ")
_INIT = struct.Struct("=5I")  # major, minor, readahead, flags, more flags
_MOST_IN_BACKGROUND = 1024
_LARGEST = 258 * os.sysconf("SC_PAGE_SIZE")  # the kernel refuses a buffer too small for any write
_NOTIFY_RESEND = 7
_HAS_RESEND = 1 << 39 - 32
_RESENT = 1 << 63
_UNANSWERED = (2, 36, 42)  # forget, interrupt and forget many, which take no answer
_RELEASES = (18, 29)


class Request:
    def __init__(self, data: bytes) -> None:
        self.opcode: int
        _, self.opcode, self.unique, self.node, _, _, self.pid = _IN.unpack_from(data)
        self.body = data[_IN.size :]


def read(device: int) -> bytes:
    return os.read(device, _LARGEST)


def can_resend(greeting: bytes) -> bool:
    """Does the kernel that sent this FUSE_INIT send requests again? Linux 6.9 and later do."""
    body = Request(greeting).body
    return len(body) >= _INIT.size and bool(_INIT.unpack_from(body)[4] & _HAS_RESEND)


def answer_greeting(device: int, answer: bytes) -> None:
    """Send libfuse's answer to FUSE_INIT, with a limit raised that pyfuse3 has no way to set.

    A release is a background request, and by default only 12 of those join the queue at a time.
    With more callers than that, releases would fall behind opens until no more could be opened.
    """
    at = _OUT.size + 16  # max_background follows major, minor, readahead and flags
    os.write(device, answer[:at] + struct.pack("=H", _MOST_IN_BACKGROUND) + answer[at + 2 :])


def resend(device: int) -> None:
    """Put each request that was read and not answered back at the head of the queue."""
    with suppress(OSError):  # the kernel is too old, or the mount is gone
        os.write(device, _OUT.pack(_OUT.size, _NOTIFY_RESEND, 0))


def unanswered(device: int) -> list[Request]:
    """Look at the requests that a dead daemon had read, and leave them to be read again."""
    resend(device)
    found = []
    for request in _waiting(device):
        if request.opcode in _UNANSWERED:
            continue
        if not request.unique & _RESENT:
            break
        found.append(request)
    resend(device)
    return found


def refuse(device: int) -> None:
    """Fail each call that waits. Nobody waits for a release, which is left to be sent again."""
    for request in _waiting(device):
        if request.opcode not in (*_UNANSWERED, *_RELEASES):
            with suppress(OSError):
                os.write(device, _OUT.pack(_OUT.size, -errno.ENOTCONN, request.unique))


def _waiting(device: int) -> Iterator[Request]:
    while True:
        os.set_blocking(device, False)
        try:
            data = read(device)
        except OSError:  # there are no more, or the mount is gone
            return
        finally:
            os.set_blocking(device, True)
        yield Request(data)
