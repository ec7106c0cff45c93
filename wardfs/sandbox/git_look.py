"""Finds the configs and hooks that git would use in a ward, by asking git.

None of these calls runs a program that a config names.
"""

import os
import re
import shutil
import stat
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wardfs import disk, paths
from wardfs.errors import Refused
from wardfs.messages.leases import Seen, hash_of, kept_of
from wardfs.text import size, visible

_PATIENCE = 30  # seconds
_LONGEST = 1 << 26
_MOST_REPOSITORIES = 200
_GIT = ("git", "-c", "safe.directory=*", "-c", "core.fsmonitor=false")
_SUBMODULE = b"160000 "
_AS_MADE = re.compile(
    rb"\[core\]\n(?:\t(?:repositoryformatversion = 0|bare = false"
    rb"|(?:filemode|logallrefupdates|symlinks|ignorecase) = (?:true|false))\n)*"
)


@dataclass(frozen=True, slots=True)
class GitFile:
    name: str  # its path in the ward, or else an absolute one
    place: str  # the same for the file that it leads to
    data: bytes
    changed: int  # ctime, which nobody can set back

    @property
    def kept(self) -> str:
        """What the ward remembers of it. The text of a file outside it may be anyone's secret."""
        return hash_of(self.data) if os.path.isabs(self.place) else kept_of(self.data)

    def is_among(self, seen: Seen) -> bool:
        if self.name.endswith("/config") and _AS_MADE.fullmatch(self.data):
            return True
        if self.name in seen.texts:
            return self.kept in seen.texts[self.name]
        return self.changed < seen.before


def files(top: Path, folders: Iterable[Path], user: tuple[int, int] | None) -> list[GitFile]:
    """The files for the repositories of these folders, and for their submodules."""
    found: set[Path] = set()
    done: set[Path] = set()
    waiting = list(dict.fromkeys(folders)) if shutil.which("git") else []
    while waiting:
        asked = ("--git-dir", "--git-common-dir", "--git-path", "hooks", "--show-toplevel")
        said = _git(folder := waiting.pop(), user, "rev-parse", "--path-format=absolute", *asked)
        places = [Path(os.fsdecode(line)) for line in said.split(b"\n")[:-1]]
        if len(places) > 4 or len(done) > _MOST_REPOSITORIES:
            raise _cannot_look(folder, "it has a line break in a name, or too many submodules")
        if len(places) < 3 or places[0] in done:
            continue
        own, common, hooks, work = [*places, folder][:4]
        done.add(own)
        found |= {work / ".git", own / "commondir", own / "config.worktree", common / "config"}
        found |= {*_configs(top, work, user), *_hooks(hooks)}
        for entry in _git(work, user, "ls-files", "--stage", "-z").split(b"\0"):
            inner = work / os.fsdecode(entry.partition(b"\t")[2])
            if entry.startswith(_SUBMODULE) and os.path.lexists(inner / ".git"):
                waiting.append(inner)
    return list(filter(None, (_read(top, each) for each in sorted(found))))


def _configs(top: Path, work: Path, user: tuple[int, int] | None) -> Iterator[Path]:
    """The repository's own, what those include, and any other that lies in the ward."""
    said = _git(work, user, "config", "--list", "--show-scope", "--show-origin", "-z").split(b"\0")
    for scope, origin in zip(said[::3], said[1::3], strict=False):
        if origin.startswith(b"file:"):
            file = work / os.fsdecode(origin.removeprefix(b"file:"))
            if scope in (b"local", b"worktree") or file.resolve().is_relative_to(top):
                yield file.parent.resolve() / file.name


def _hooks(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        for file in folder.iterdir():
            with suppress(OSError):
                if file.suffix != ".sample" and file.stat().st_mode & 0o111:
                    yield file


def _read(top: Path, file: Path) -> GitFile | None:
    try:
        if not stat.S_ISREG((found := file.stat()).st_mode):
            return None
        if found.st_size > _LONGEST:
            raise _cannot_look(file, f"it has over {size(_LONGEST)}")
        with disk.closed_after(os.open(file, os.O_RDONLY | os.O_NONBLOCK)) as descriptor:
            with open(descriptor, "rb", closefd=False) as source:
                data = source.read(_LONGEST) or b""
            changed = max(os.fstat(descriptor).st_ctime_ns, file.lstat().st_ctime_ns)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return GitFile(_name(top, file), _name(top, file.resolve()), data, changed)


def _name(top: Path, file: Path) -> str:
    return paths.decode(os.fsencode(file.relative_to(top) if file.is_relative_to(top) else file))


def _git(folder: Path, user: tuple[int, int] | None, *arguments: str) -> bytes:
    """What git prints. Where it fails, it would fail for the command too."""
    try:
        return subprocess.run(
            [*_GIT, *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
            check=False,
            user=user and user[0],
            group=user and user[1],
            extra_groups=[] if user else None,
        ).stdout
    except subprocess.TimeoutExpired:
        raise _cannot_look(folder, "git does not answer") from None


def _cannot_look(place: Path, cause: str) -> Refused:
    return Refused(
        f"Nothing was run: wardfs cannot show what git would use at {visible(str(place))}, as "
        f"{cause}. Put that right, or use `wardfs apply`."
    )
