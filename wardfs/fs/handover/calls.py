"""Knows a call again when the kernel sends it anew: here by its bytes, there by its arguments.

Only the calls that would do something else a second time are known so.
"""

import struct
from collections.abc import Iterable

from wardfs.keeper.device import Request
from wardfs.keeper.journal import Call

_NAMES = {6: "symlink", 8: "mknod", 9: "mkdir", 10: "unlink", 11: "rmdir", 12: "rename"}
_NAMES |= {13: "link", 14: "open", 16: "write", 35: "create", 45: "rename"}
KNOWN = frozenset(_NAMES.values())


def of_requests(requests: Iterable[Request]) -> set[Call]:
    """A write is known by its handle and offset, and any other call by its node and thread."""
    found = set[Call]()
    for request in requests:
        match _NAMES.get(request.opcode):
            case "write":
                handle, offset = struct.unpack_from("=QQ", request.body)
                found.add(("write", handle, offset))
            case "link":
                found.add(("link", struct.unpack_from("=Q", request.body)[0], request.pid))
            case str(name):
                found.add((name, request.node, request.pid))
    return found
