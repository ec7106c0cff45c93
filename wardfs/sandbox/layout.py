"""What a sandbox sees, as bubblewrap's options.

The whole machine is read-only, so nothing that a process outside will later run can be changed.
The exceptions are laid over that, outermost first.
"""

import os
import pwd
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from pathlib import Path

import platformdirs

import wardfs
from wardfs import home
from wardfs.home import Record

_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
# Parts of /run that names and programs are found through, and that hold no desktop's sockets.
_NEEDED = ("/etc/resolv.conf", "/run/current-system", "/run/media")
_OF_SSH = ("config", "known_hosts")
_OF_OUTSIDE = (
    *("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY"),
    *("SSH_AUTH_SOCK", "STY", "TMUX", "TMUX_PANE", "WARDFS_KEY"),
)


def other_user(record: Record) -> tuple[int, int] | None:
    """The user to run as: root lends no rights to a familiar with fewer. HOME is set to match."""
    if os.geteuid() or not (top := record.vault.stat()).st_uid:
        return None
    with suppress(KeyError):
        user = pwd.getpwuid(top.st_uid)
        os.environ.update(HOME=user.pw_dir, USER=user.pw_name, LOGNAME=user.pw_name)
    return top.st_uid, top.st_gid


def homes() -> set[Path]:
    """The user's homes: ssh goes by the user database, and most else by HOME."""
    found = {Path.home()}
    with suppress(KeyError):
        found.add(Path(pwd.getpwuid(os.geteuid()).pw_dir))
    return {home.resolved(each) for each in found}


def code() -> set[Path]:
    """Where wardfs, its libraries and its Python are loaded from."""
    places = [sys.prefix, sys.base_prefix, sys.executable, os.path.dirname(wardfs.__file__)]
    imported = (each for each in sys.path if os.path.isabs(each) and each != os.getcwd())
    return {home.resolved(each) for each in (*places, *imported)}


def secrets(record: Record) -> set[Path]:
    """Every ward's places to hide, and ssh keys: `ssh localhost` starts a process outside."""
    places: list[str | Path] = [
        *(record.state, *(each.state for each in home.survey()[0])),
        *(home.data_folder(), home.key_file(), home.SYSTEM.parent),
        *(platformdirs.user_data_path("wardfs"), platformdirs.user_config_path("wardfs")),
        *(each / name for each in homes() for name in (".ssh", ".Xauthority")),
        *filter(None, [os.environ.get("XAUTHORITY")]),
    ]
    return {home.resolved(each) for each in places}


def private() -> set[Path]:
    """The folders that a sandbox gets empty and writable: the desktop's sockets, caches of code."""
    named = filter(None, map(os.environ.get, ("TMPDIR", "XDG_RUNTIME_DIR")))
    caches = (platformdirs.user_cache_dir(), os.path.expanduser("~/.npm"))
    places = set(map(home.resolved, (*map(str, _TEMPORARY), "/run", *named, *caches)))
    return set(filter(os.path.isdir, places - {Path("/"), *homes()}))


class Layout:
    """A sandbox's mounts. Every path is a real one, and the last word on a path stands."""

    def __init__(
        self,
        record: Record,
        mentions: Iterable[str],
        writable: Iterable[Path] = (),
        shared: Set[Path] = frozenset(),
    ) -> None:
        """What `mentions` name in /tmp stays in sight, though the sandbox has a /tmp of its own.

        The places in `shared` are neither hidden nor made private.
        """
        self.environment = {k: v for k, v in os.environ.items() if k not in _OF_OUTSIDE}
        self.environment[home.IN_SANDBOX] = "1"
        self._mounts: dict[Path, tuple[str, ...]] = {
            Path("/dev"): ("--dev",),
            Path("/proc"): ("--proc",),
        }
        self._hidden: list[Path] = []
        for place in private() - shared:
            if not place.is_relative_to(record.directory):
                is_own = str(place) == os.environ.get("XDG_RUNTIME_DIR")
                self._mounts[place] = ("--perms", "700" if is_own else "1777", "--tmpfs")
        for place in writable:
            self.bind(place, place, writable=True)
        needed = [record.directory, *homes(), *code(), *map(home.resolved, _NEEDED)]
        for place in sorted({*needed, *_in_temporary([*mentions, os.environ.get("PATH", "")])}):
            self.show(place)
        for secret in sorted(secrets(record) - shared):
            self.hide(secret)
        for place in sorted({*code(), *(h / ".ssh" / n for h in homes() for n in _OF_SSH)}):
            self.show(place)
        if os.geteuid():  # root's files look like nobody's in there, and ssh then will not start
            self.hide(Path("/etc/ssh/ssh_config.d"))
        for socket in _sockets():
            self.hide(socket)

    def show(self, place: Path) -> None:
        """Bind a place read-only, if it would be out of sight."""
        if self._kind(place) == "--tmpfs" and place not in self._mounts and os.path.exists(place):
            self.bind(place, place, writable=False)

    def hide(self, place: Path) -> None:
        if place not in self._mounts and self._kind(place) in ("--tmpfs", "--dev", "--proc"):
            return
        if os.path.isdir(place):
            self._mounts[place] = ("--tmpfs",)
            self._hidden.append(place)
        elif os.path.exists(place):
            self._mounts[place] = ("--ro-bind", os.devnull)  # nodev, so it cannot be opened

    def bind(self, source: Path, place: Path, *, writable: bool) -> None:
        self._mounts[place] = ("--bind" if writable else "--ro-bind", str(source))

    def overlay(self, lower: Path, upper: Path, work: Path, place: Path) -> None:
        self._mounts[place] = ("--overlay-src", str(lower), "--overlay", str(upper), str(work))

    def pin_parents(self, place: Path) -> None:
        """Make mount points of the folders above `place`, so that none can be renamed."""
        for folder in reversed(place.parents):
            if folder not in self._mounts and os.path.isdir(folder):
                if self._kind(folder) == "--bind":
                    self.bind(folder, folder, writable=True)
                elif self._kind(folder) == "--tmpfs" and place in self._mounts:
                    self._mounts[folder] = ("--tmpfs",)

    def has(self, folder: Path) -> bool:
        return folder in self._mounts or self._kind(folder) in ("--bind", "--ro-bind")

    def is_writable(self, place: Path) -> bool:
        return self._kind(place) == "--bind"

    def options(self) -> list[str]:
        said = [] if Path("/") in self._mounts else ["--ro-bind", "/", "/"]
        for place, how in sorted(self._mounts.items()):
            said += [*how, str(place)]
        for place in self._hidden:
            said += ["--remount-ro", str(place)]
        return said

    def _kind(self, place: Path) -> str:
        """How the nearest mount at or above `place` is made."""
        for each in (place, *place.parents):
            if how := self._mounts.get(each):
                return "--tmpfs" if how[-1] == "--tmpfs" else how[0]
        return "--ro-bind"


def _in_temporary(texts: list[str]) -> Iterator[Path]:
    for top in _TEMPORARY:
        for name in re.findall(
            rf"{top}/(?!\.X11|tmux-|ssh-)([^/\s:;'\"<>|&()\0]+)", "\n".join(texts)
        ):
            with suppress(OSError):
                mode = os.lstat(top / name).st_mode
                if name not in (".", "..") and (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
                    yield top / name


def _sockets() -> Iterator[Path]:
    """The sockets that are bound now. A read-only mount does not keep anyone from connecting."""
    lines = Path("/proc/net/unix").read_bytes().split(b"\n")
    wards = [each.directory for each in home.survey(everyones=True)[0]]
    names = {name for line in lines for name in line.split(None, 7)[7:] if name[:1] == b"/"}
    # The kernel's list lacks an ssh-agent of another network namespace, or one that was moved.
    for name in {*names, os.environb.get(b"SSH_AUTH_SOCK") or b"/"}:
        place = home.resolved(os.fsdecode(name))
        with suppress(OSError):
            if not any(map(place.is_relative_to, wards)) and place.is_socket():
                yield place
