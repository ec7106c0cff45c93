"""What wardfs reads and writes in a repository's own folder.

git itself is never run for this: the familiar can write settings that make it run any program.
"""

import hashlib
import os
import re
from contextlib import suppress

from wardfs import disk, paths
from wardfs.store.files.vault import Vault
from wardfs.text import Bytes

EXCLUDE = "info/exclude"

_PLAIN_INDEXES = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")  # the fourth format shortens its names
_LARGEST_INDEX = 32 << 20
_LARGEST_EXCLUDE = 1 << 20
_ID_BYTES = 20  # all of a SHA-1, or the end of a SHA-256
_WHY = b"# wardfs's rules, which `git clean` and `git stash -u` must leave alone:\n"


def read_index(tree: Vault, git: str) -> bytes | None:
    """The index in the folder `git`. None if there is none in which `entry` can look."""
    with suppress(OSError):
        data = tree.read(paths.join(git, "index"), _LARGEST_INDEX)
        is_split = any(name.startswith("sharedindex.") for name in tree.names(git))
        if data.startswith(_PLAIN_INDEXES) and len(data) < _LARGEST_INDEX and not is_split:
            return data
    return None


def entry(index: bytes, path: str) -> str:
    """The id that the index has for a file, or nothing. Only the name's length stands between."""
    name = paths.encode(path)
    at = index.find(len(name).to_bytes(2) + name + b"\0")
    return index[at - _ID_BYTES : at].hex() if at > 0 else ""


def ids_of(text: Bytes | None) -> set[str]:
    """What `entry` gives for a file that was added with this text, or that is not there."""
    if text is None:
        return {""}
    blob = b"blob %d\0" % len(text) + text
    return {hashlib.new(kind, blob).digest()[-_ID_BYTES:].hex() for kind in ("sha1", "sha256")}


def exclude(tree: Vault, git: str, path: str) -> None:
    """Have the repository whose folder is `git` ignore a file, unless it tracks it."""
    line = b"/" + re.sub(rb"[\\*?\[]", rb"\\\g<0>", paths.encode(path))
    file, owner, old = paths.join(git, EXCLUDE), tree.lstat(git), b""
    with suppress(FileNotFoundError):
        old = tree.read(file, _LARGEST_EXCLUDE)
    if owner is None or b"\n" in line or len(old) == _LARGEST_EXCLUDE:
        return
    if {line, b"!" + line} & {each.strip() for each in old.splitlines()}:
        return
    with tree.at(paths.split(file)[0]) as (folder, name), suppress(FileExistsError):
        os.mkdir(name, 0o755, dir_fd=folder)
        with suppress(PermissionError):
            os.chown(name, owner.st_uid, owner.st_gid, dir_fd=folder, follow_symlinks=False)
    with disk.closed_after(tree.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)) as out:
        if os.fstat(out).st_nlink > 1:  # it could be any file
            return
        if not old:
            with suppress(PermissionError):
                os.fchown(out, owner.st_uid, owner.st_gid)
        os.write(out, (b"\n" if old[-1:] not in b"\n" else b"") + _WHY + line + b"\n")
