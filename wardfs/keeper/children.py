"""The programs that a keeper starts: its daemons, and the alarm."""

import os
import signal
import sys

# Where the ward's log goes, and who waits to hear that it is up.
BACKGROUND, FOREGROUND, UNIT = "background", "foreground", "unit"
KILLED = "its keeper was killed"


def command(module: str, *arguments: str, is_system: bool) -> list[str]:
    # -P: the working directory may be the ward, and the familiar must not get code imported.
    return [sys.executable, "-I" if is_system else "-P", "-X", "utf8", "-m", module, *arguments]


class Children:
    """They are of the wardfs that is installed as each starts, which may be newer than this."""

    def __init__(self, state: str, mode: str, *, is_system: bool) -> None:
        self._state, self._mode, self._is_system = state, mode, is_system
        self._lookout: int | None = None

    def start_daemon(self, link: int) -> int:
        os.set_inheritable(link, True)
        return _spawn(self._command("wardfs.daemon.kept", str(link)))

    def raise_alarm(self, why: str, *, is_down: bool) -> int:
        return _spawn(self._command("wardfs.daemon.alarm", "down" if is_down else "up", why))

    def post_lookout(self) -> None:
        """Leave a shell that raises the alarm if we are killed. A unit does that by itself."""
        if self._mode != UNIT:
            theirs, _ours = os.pipe()  # which stays open until we end
            alarm = self._command("wardfs.daemon.alarm", "down", KILLED)
            script = ["/bin/sh", "-c", 'read -r _ || exec "$@"', "wardfs-lookout", *alarm]
            try:
                self._lookout = _spawn(script, (os.POSIX_SPAWN_DUP2, theirs, 0))
            finally:
                os.close(theirs)

    def note_end(self, pid: int) -> None:
        if pid == self._lookout:
            self._lookout = None

    def dismiss_lookout(self) -> None:
        if self._lookout:
            os.kill(self._lookout, signal.SIGKILL)
            os.waitpid(self._lookout, 0)
            self._lookout = None

    def _command(self, module: str, *arguments: str) -> list[str]:
        return command(module, self._state, self._mode, *arguments, is_system=self._is_system)


def _spawn(words: list[str], *actions: tuple[int, int, int]) -> int:
    return os.posix_spawn(words[0], words, os.environ, file_actions=actions)
