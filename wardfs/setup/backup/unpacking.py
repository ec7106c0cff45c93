"""Reads a backup, which may be anyone's work. All of it is checked before any is written."""

import json
import os
import stat
import tarfile
from contextlib import suppress
from pathlib import Path
from tarfile import TarInfo
from typing import BinaryIO

from wardfs import paths
from wardfs.errors import BadInput
from wardfs.setup import transfer
from wardfs.setup.backup import archive
from wardfs.setup.backup.archive import BackupSeal
from wardfs.setup.backup.new_ward import Owner
from wardfs.setup.transfer import OnBytes
from wardfs.store import snapshot
from wardfs.text import visible

_STORE = (snapshot.DATABASE, snapshot.KEY)
_KINDS = (tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE)
_SET_ID = stat.S_ISUID | stat.S_ISGID
_LARGEST_SEAL = 64 << 20
_UNREADABLE = (tarfile.TarError, ValueError, OverflowError, MemoryError, RecursionError, IndexError)


class BackupReader:
    def __init__(self, source: BinaryIO) -> None:
        self._source = source
        if (start := source.read(len(archive.OPENING))) != archive.OPENING:
            raise _not_a_backup(start)
        try:
            *self._members, last = self._index()
            self.seal = self._seal(last)
            self._check()
        except _UNREADABLE as error:
            raise BadInput(f"It is damaged or cut short ({error}). Get a fresh copy.") from error

    @property
    def weight(self) -> int:
        return sum(4096 + member.size for member in self._members)

    @property
    def set_id(self) -> list[str]:
        """The files that lose those bits: a backup must not be a way to plant such a program."""
        files = (each for each in self._members if not each.isdir() and each.mode & _SET_ID)
        return [each.name.removeprefix("vault/") for each in files]

    def unpack(self, state: Path, owner: Owner, on_bytes: OnBytes) -> None:
        """Write out the backup's files. Folders stay writable until `finish`."""
        for member in self._folders():
            os.mkdir(transfer.at(state, member.name), 0o700)
            on_bytes(4096)
        for member in (each for each in self._members if not each.isdir()):
            name = transfer.at(state, member.name)
            if member.islnk():
                os.link(transfer.at(state, member.linkname), name, follow_symlinks=False)
            elif member.issym():
                os.symlink(paths.encode(member.linkname), name)
            elif member.isfifo():
                os.mkfifo(name, 0o600)
            else:
                self._copy(member, name, on_bytes)
            if member.name not in _STORE and not member.islnk():
                _set_metadata(member, name, owner)
            on_bytes(4096)

    def finish(self, state: Path, owner: Owner) -> None:
        for member in reversed(self._folders()):
            _set_metadata(member, transfer.at(state, member.name), owner)

    def _index(self) -> list[TarInfo]:
        self._source.seek(0)
        members = []
        with tarfile.TarFile(fileobj=self._source, encoding="utf-8") as tar:
            tar.next()  # the note
            while member := tar.next():
                # A negative size would send tarfile back, and round for ever.
                if member.size < 0 or tar.offset < member.offset_data:
                    raise ValueError("a file has a negative size")
                members.append(member)
        if not members or members[-1].name != archive.SEAL or members[-1].size > _LARGEST_SEAL:
            raise ValueError("its end is missing")
        return members

    def _seal(self, member: TarInfo) -> BackupSeal:
        digest = archive.digest(self._source, member.offset)
        ending = self._source.read(_LARGEST_SEAL + archive.CHUNK)
        said = ending[member.offset_data - member.offset :][: member.size]
        seal = BackupSeal.checked(json.loads(said), digest)
        if ending != archive.ending(seal):
            raise ValueError("its end is not as it was written")
        return seal

    def _check(self) -> None:
        """Check that each name's parent is a folder in the backup, so no write follows a link."""
        folders = {member.name for member in self._folders()}
        files: set[str] = set()
        for member in self._members:
            name = member.name
            tree, _, path = name.partition("/")
            if member.type not in _KINDS or member.issparse():
                raise _hostile(name, "is a device, or another kind of file that no backup has")
            if name in _STORE and member.isreg():
                continue
            if tree not in archive.TREES or not (_stays(path) or (name == tree and member.isdir())):
                raise _hostile(name, "is outside the ward")
            if path and paths.split(name)[0] not in folders:
                raise _hostile(name, "lies behind a link, or in a folder that is missing")
            if member.islnk() and member.linkname not in files:
                raise _hostile(name, "is a hard link to something outside the ward")
            if member.isreg():
                files.add(name)
            archive.times(member)
        names = {member.name for member in self._members}
        if len(names) < len(self._members):
            raise ValueError("a name is in it twice")
        if missing := {*_STORE, "vault"} - names:
            raise ValueError(f"it has no {min(missing)}")

    def _folders(self) -> list[TarInfo]:
        return sorted((each for each in self._members if each.isdir()), key=lambda each: each.name)

    def _copy(self, member: TarInfo, name: bytes, on_bytes: OnBytes) -> None:
        self._source.seek(member.offset_data)
        with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as out:
            for chunk in archive.chunks(self._source, member.size):
                on_bytes(out.write(chunk))


def _set_metadata(member: TarInfo, name: bytes, owner: Owner) -> None:
    with suppress(OSError):  # a filesystem that has none
        for attribute, value in archive.xattrs(member):
            os.setxattr(name, attribute, value, follow_symlinks=False)
    os.chown(name, *(owner or (member.uid, member.gid)), follow_symlinks=False)
    if not member.issym():
        os.chmod(name, member.mode & 0o7777 & ~(0 if member.isdir() else _SET_ID))
    os.utime(name, ns=archive.times(member), follow_symlinks=False)


def _stays(path: str) -> bool:
    try:
        paths.checked(path)
    except BadInput:
        return False
    return True


def _hostile(name: str, why: str) -> BadInput:
    return BadInput(f"{visible(name[:200])} in it {why}. wardfs did not write this: do not use it.")


def _not_a_backup(start: bytes) -> BadInput:
    if archive.OPENING.startswith(start):
        return BadInput(f"It is {'cut short' if start else 'empty'}. Get a fresh copy.")
    if start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
        return BadInput("It is not a backup. A .weave file is for `wardfs import`.")
    return BadInput(
        "It is not a wardfs backup, or its start is damaged. If you compressed it, undo that first."
    )
