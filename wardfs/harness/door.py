"""Finds wards and talks to their daemons by the mount alone, which is all that a sandbox has."""

from __future__ import annotations

import json
import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NOTE = "WARDFS-NOT-MOUNTED.txt"


class Failed(Exception):
    """A request to a ward failed. The message is for the model or the person."""


def mounted() -> list[str]:
    """The mounted wards. They come from the kernel, so that no plain folder can pose as one."""
    with open("/proc/self/mounts", "rb") as table:
        rows = [line.split(b" ") for line in table]
    places = (row[1] for row in rows if row[2] == b"fuse.wardfs")
    plain = (re.sub(rb"\\([0-7]{3})", lambda m: bytes([int(m[1], 8)]), each) for each in places)
    return list(dict.fromkeys(map(os.fsdecode, plain)))


def reachable() -> list[str]:
    """The wards to ask: under WARDFS_HOME only its own, unless a sandbox hides which those are."""
    state = os.environ.get("WARDFS_HOME")
    own = _recorded(os.path.expanduser(os.path.join(state, "wards"))) if state else None
    return [ward for ward in mounted() if not own or ward in own]


def _recorded(top: str) -> set[str]:
    """The wards' folders, without `home.survey`, which loads slowly. Empty unless all are read."""
    found = set()
    try:
        for name in os.listdir(top):
            with open(os.path.join(top, name, "ward.json"), "rb") as record:
                found.add(json.load(record)["directory"])
    except (OSError, ValueError, KeyError):
        return set()
    return found


def ward_of(place: str) -> str | None:
    """The ward that holds it, mounted or not."""
    place, tops = os.path.realpath(place), mounted()
    while place not in tops and not os.path.lexists(os.path.join(place, NOTE)):
        if place == (place := os.path.dirname(place)):
            return None
    return place


def ask(ward: str, op: str, **said: object) -> Any:
    if ward not in mounted():
        raise Failed(f"{ward} is not mounted. The owner must run `wardfs mount --all`.")
    try:
        with open(os.path.join(ward, ".ward", "door"), "r+b", buffering=0) as door:
            door.write(json.dumps({"op": op, **said}, ensure_ascii=False).encode(errors="replace"))
            answer = json.loads(door.read())
    except OSError as error:
        raise Failed(
            f"The guard of {ward} does not answer ({error.strerror}). "
            "The owner must run `wardfs doctor`."
        ) from error
    if "error" in answer:
        raise Failed(answer["error"])
    return answer["result"]
