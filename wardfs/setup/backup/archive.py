"""A backup's form: a plain POSIX tar, which starts with a note and ends with a seal.

It is not compressed, so it can never unpack to more than its own size.
"""

import json
import os
import re
import tarfile
from collections.abc import Iterator
from typing import IO, ClassVar
from urllib.parse import quote, unquote

from blake3 import blake3

from wardfs.setup.backup.seal import Seal

TREES = ("vault", "set-aside")
NOTE, SEAL = "WARDFS-BACKUP.txt", "seal.json"
CHUNK = 1 << 20

_XATTR = "SCHILY.xattr."
_SECOND = 10**9
_TIME = re.compile(r"-?[0-9]{1,12}\.[0-9]{9}")


class BackupSeal(Seal):
    purpose: ClassVar[str] = "backup"

    directory: str
    made: str
    problems: list[str]  # what `verify` found in the ward itself
    left_out: dict[str, str]
    has_alerts: bool


def header(member: tarfile.TarInfo) -> bytes:
    return member.tobuf(tarfile.PAX_FORMAT, "utf-8", "surrogateescape")


def padding(length: int) -> bytes:
    return bytes(-length % tarfile.BLOCKSIZE)


def _small(name: str, data: bytes) -> bytes:
    member = tarfile.TarInfo(name)
    member.size, member.mode = len(data), 0o600
    return header(member) + data + padding(len(data))


OPENING = _small(
    NOTE,
    b"This is a backup of a wardfs ward. `wardfs recover FILE DIR` brings it back whole.\n"
    b"Without wardfs, the plain files are in vault/.\n",
)


def ending(seal: BackupSeal) -> bytes:
    said = json.dumps(seal.model_dump(), indent=2).encode()
    return _small(SEAL, said) + bytes(2 * tarfile.BLOCKSIZE)


def chunks(source: IO[bytes], length: int) -> Iterator[bytes]:
    """Read `length` bytes in pieces, or fewer if the source ends early."""
    while length and (chunk := source.read(min(length, CHUNK))):
        length -= len(chunk)
        yield chunk


def digest(file: IO[bytes], length: int) -> str:
    file.seek(0)
    hasher = blake3()
    for chunk in chunks(file, length):
        hasher.update(chunk)
    return hasher.hexdigest()


def describe(name: str, kind: bytes, found: os.stat_result) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.type, member.mode = kind, found.st_mode & 0o7777
    member.uid, member.gid = found.st_uid, found.st_gid
    member.mtime = found.st_mtime_ns // _SECOND
    member.pax_headers = {"atime": _text(found.st_atime_ns), "mtime": _text(found.st_mtime_ns)}
    return member


def set_size(member: tarfile.TarInfo, size: int) -> None:
    """Set the size at a fixed width, so that the header of a shrunken file can be written over."""
    member.size = size
    member.pax_headers = {**member.pax_headers, "size": f"{size:020}"}


def add_xattrs(member: tarfile.TarInfo, descriptor: int) -> None:
    found = {
        _XATTR + quote(name, errors="surrogateescape"): os.getxattr(descriptor, name)
        for name in os.listxattr(descriptor)
        if name.startswith("user.")
    }
    texts = {name: value.decode("utf-8", "surrogateescape") for name, value in found.items()}
    member.pax_headers = {**member.pax_headers, **texts}


def xattrs(member: tarfile.TarInfo) -> Iterator[tuple[str, bytes]]:
    for key, value in member.pax_headers.items():
        if key.startswith(f"{_XATTR}user."):
            name = unquote(key.removeprefix(_XATTR), errors="surrogateescape")
            yield name, value.encode("utf-8", "surrogateescape")


def times(member: tarfile.TarInfo) -> tuple[int, int]:
    """A member's atime and mtime. tarfile reads them as floats, which lose the nanoseconds."""
    atime, mtime = (member.pax_headers.get(name, "") for name in ("atime", "mtime"))
    if not (_TIME.fullmatch(atime) and _TIME.fullmatch(mtime)):
        raise ValueError(f"{member.name!r} has no valid times")
    return int(atime.replace(".", "")), int(mtime.replace(".", ""))


def _text(nanoseconds: int) -> str:
    whole, part = divmod(abs(nanoseconds), _SECOND)
    return f"{'-' * (nanoseconds < 0)}{whole}.{part:09}"
