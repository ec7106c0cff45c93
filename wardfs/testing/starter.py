"""Starts the wards of a test run from one process that has loaded the daemon's code already.

Loading it takes most of a mount's time. The keepers and daemons are the real ones, only forked.
Run as a program, this module is that process, which ends with the test run.
"""

import atexit
import functools
import gc
import json
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

from wardfs.home import Record
from wardfs.keeper.children import BACKGROUND, Children

_LONGEST = 1 << 20
_turn = threading.Lock()


def spawn(record: Record, environment: dict[str, str], report: int, log: int) -> int:
    with _turn:
        link = _starter(os.getpid())
        socket.send_fds(
            link, [json.dumps([str(record.state), environment]).encode()], [report, log]
        )
        return int(link.recv(_LONGEST))


@functools.cache
def _starter(_for_pid: int) -> socket.socket:
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-P", "-X", "utf8", "-m", __name__]
        streams = [(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_WRONLY, 0) for each in (1, 2)]
        actions = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0), *streams]
        os.posix_spawn(sys.executable, command, os.environ, file_actions=actions, setsid=True)
    atexit.register(ours.close)
    return ours


class _Forked(Children):
    def start_daemon(self, link: int) -> int:
        return os.fork() or self._be_daemon(link)

    def _be_daemon(self, link: int) -> NoReturn:
        from wardfs.daemon import kept

        signal.set_wakeup_fd(-1)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        gc.freeze()  # the keeper's objects must not close descriptors whose numbers are reused
        os.closerange(3, link)
        os.closerange(link + 1, 2**31 - 1)
        _end_with(lambda: kept.main(self._state, self._mode, str(link)))


def _keep(state: str, environment: dict[str, str], report: int, log: int) -> int:
    from wardfs.keeper.process import Keeper
    from wardfs.keeper.readiness import Readiness

    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    os.set_inheritable(report, False)
    nothing = os.open(os.devnull, os.O_RDONLY)
    for stream, source in enumerate((nothing, log, log)):
        os.dup2(source, stream)
    os.close(nothing)
    os.close(log)
    return Keeper(state, _Forked(state, BACKGROUND, is_system=False), Readiness(report)).run()


def _end_with(work: Callable[[], int]) -> NoReturn:
    status = 1
    try:
        status = work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _serve() -> None:
    os.chdir("/")
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"
    import wardfs.daemon.process
    import wardfs.keeper.process  # noqa: F401

    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    link = socket.socket(fileno=0)
    while (asked := socket.recv_fds(link, _LONGEST, 2))[0]:
        if not (pid := os.fork()):
            link.detach()
            _end_with(lambda: _keep(*json.loads(asked[0]), *asked[1]))
        for each in asked[1]:
            os.close(each)
        link.send(b"%d" % pid)


if __name__ == "__main__":
    _serve()
