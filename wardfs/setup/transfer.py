"""Moving a tree between a folder and its vault, so that one whole copy exists at every instant.

`fill` only adds to its target, and `empty` removes only what the other side has too. Either can be
cut off and run again. Where the two sides disagree the vault wins, and the other file is kept.
"""

import errno
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from wardfs import libc, paths
from wardfs.disk import opened_folder
from wardfs.mountpoint import NOTE

PathStat = tuple[str, os.stat_result]
OnBytes = Callable[[int], None]

_PARTIAL = ".wardfs-copying"
_LEAVING = ".wardfs-leaving"
_NO_LINK_HERE = (errno.EXDEV, errno.EPERM, errno.EMLINK, errno.EOPNOTSUPP)


def at(top: Path, path: str) -> bytes:
    return os.fsencode(top) + b"/" + paths.encode(path)


def walk(top: Path, start: str = "") -> Iterator[PathStat]:
    """Yield a tree's paths. Folders come before their files, and are entered only once yielded."""
    waiting = [start]
    while waiting:
        folder = waiting.pop()
        for name in sorted(os.listdir(at(top, folder))):
            path = paths.join(folder, paths.decode(name))
            if (found := _lstat(at(top, path))) is not None:
                yield path, found
                if stat.S_ISDIR(found.st_mode):
                    waiting.append(path)


class Aside:
    """Where a file goes that is in the way. It is made when first needed."""

    def __init__(self, state: Path) -> None:
        self._boxes = state / "set-aside"
        self.place: Path | None = None
        self.paths: list[str] = []

    def take(self, top: Path, path: str) -> None:
        if self.place is None:
            self._boxes.mkdir(mode=0o700, exist_ok=True)
            stamp = time.strftime("%Y%m%d-%H%M%S-")
            self.place = Path(tempfile.mkdtemp(prefix=stamp, dir=self._boxes))
        found = os.lstat(at(top, path))
        inside = list(walk(top, path)) if stat.S_ISDIR(found.st_mode) else []
        for each, its in [(path, found), *inside]:
            os.makedirs(os.path.dirname(at(self.place, each)), exist_ok=True)
            if not stat.S_ISDIR(its.st_mode):
                _duplicate(at(top, each), at(self.place, each), its, {})
        sync(self.place)
        remove(top, path)
        self.paths.append(path)


def fill(source: Path, target: Path, aside: Aside, on_bytes: OnBytes) -> list[PathStat]:
    """Returns the folders, whose modes and times `finish` sets once nothing more is written."""
    folders: list[PathStat] = [("", source.stat())]
    linked: dict[tuple[int, int], bytes] = {}
    for path, found in walk(source):
        there = _lstat(at(target, path))
        if there is not None and not _alike(found, there):
            aside.take(target, path)
            there = None
        if stat.S_ISDIR(found.st_mode):
            folders.append((path, found))
            if there is None:
                os.mkdir(at(target, path), 0o700)
            _open_up(at(target, path))
        elif there is None:
            _duplicate(at(source, path), at(target, path), found, linked)
        else:
            linked.setdefault((found.st_dev, found.st_ino), at(target, path))
        on_bytes(weight(found))
    return folders


def finish(source: Path, target: Path, folders: list[PathStat]) -> None:
    for path, found in reversed(folders):
        _copy_metadata(at(source, path), at(target, path), found)
    sync(target)


def empty(folder: Path, vault: Path, aside: Aside) -> None:
    """Empty a folder. Names go first, so no write comes between a file's check and its removal."""
    leaving = folder / _LEAVING
    if leaving.exists():
        _drain(leaving, vault, aside)
    leaving.mkdir(0o700)
    for name in sorted(set(os.listdir(folder)) - {NOTE, _LEAVING}):
        with suppress(FileNotFoundError):
            if stat.S_ISDIR((folder / name).lstat().st_mode):
                _open_up(os.fsencode(folder / name))
            (folder / name).rename(leaving / name)
    sync(folder)
    _drain(leaving, vault, aside)


def _drain(folder: Path, vault: Path, aside: Aside) -> None:
    folders = []
    for path, found in walk(folder):
        if stat.S_ISDIR(found.st_mode):
            _open_up(at(folder, path))
            folders.append(path)
        else:
            kept = _lstat(at(vault, path))
            if paths.split(path)[1] == _PARTIAL or (kept is not None and _alike(found, kept)):
                os.unlink(at(folder, path))
            else:
                aside.take(folder, path)
    for path in reversed(folders):
        try:
            os.rmdir(at(folder, path))
        except OSError as error:
            if error.errno != errno.ENOTEMPTY:
                raise
            aside.take(folder, path)  # something is still writing there
    folder.rmdir()


def create(top: Path, path: str, data: bytes, *, is_link: bool) -> bytes:
    """Make a file, or a symlink with `data` as its target. Returns its full name."""
    name = at(top, path)
    if is_link:
        os.symlink(data, name)
    else:
        with open(name, "xb") as out:
            out.write(data)
    return name


def remove(top: Path, path: str) -> None:
    if (found := _lstat(at(top, path))) is None:
        return
    doomed = [(path, found)]
    if stat.S_ISDIR(found.st_mode):
        _open_up(at(top, path))
        for each, its in walk(top, path):
            doomed.append((each, its))
            if stat.S_ISDIR(its.st_mode):
                _open_up(at(top, each))
    for each, its in reversed(doomed):
        (os.rmdir if stat.S_ISDIR(its.st_mode) else os.unlink)(at(top, each))


def weight(found: os.stat_result) -> int:
    """A file's share of a progress bar: an empty file takes time too."""
    return 4096 + found.st_size * stat.S_ISREG(found.st_mode)


def sync(folder: Path) -> None:
    with opened_folder(folder) as descriptor:
        libc.call("syncfs", descriptor, path=str(folder))


def _lstat(name: bytes) -> os.stat_result | None:
    try:
        return os.lstat(name)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _alike(one: os.stat_result, other: os.stat_result) -> bool:
    """Whether two files match. A copy has its source's earlier time, so a later write shows."""
    if stat.S_IFMT(one.st_mode) != stat.S_IFMT(other.st_mode):
        return False
    is_same = (one.st_size, one.st_mtime_ns) == (other.st_size, other.st_mtime_ns)
    return is_same or stat.S_ISDIR(one.st_mode)


def _open_up(folder: bytes) -> None:
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        os.chmod(folder, 0o700)


def _duplicate(
    source: bytes, target: bytes, found: os.stat_result, linked: dict[tuple[int, int], bytes]
) -> None:
    """Copy a file, best by a hard link, which takes no time or room. No name shows half a copy."""
    first = linked.setdefault((found.st_dev, found.st_ino), target)
    try:
        return os.link(source if first == target else first, target, follow_symlinks=False)
    except OSError as error:
        if error.errno not in _NO_LINK_HERE:
            raise
    partial = os.path.dirname(target) + b"/" + _PARTIAL.encode()
    with suppress(FileNotFoundError):
        os.unlink(partial)
    if stat.S_ISLNK(found.st_mode):
        os.symlink(os.readlink(source), partial)
    else:
        os.mknod(partial, stat.S_IFMT(found.st_mode) | 0o600, found.st_rdev)
    if stat.S_ISREG(found.st_mode):
        shutil.copyfile(source, partial)
    _copy_metadata(source, partial, found)
    return os.rename(partial, target)


def _copy_metadata(source: bytes, target: bytes, found: os.stat_result) -> None:
    with suppress(PermissionError):
        os.chown(target, found.st_uid, found.st_gid, follow_symlinks=False)
    shutil.copystat(source, target, follow_symlinks=False)
    os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns), follow_symlinks=False)
