"""Process 1 of a sandbox, run as a bare script: init.py LINK UID:GID[:GROUP] COMMAND...

Each byte that comes on the socket LINK is a signal for the command, and the first is leave to start
it. Each wait status of the command goes back. When this ends, the kernel ends all else in here.
"""

import os
import signal
import socket
import sys
import threading
import warnings  # noqa: F401 (execvp imports it, when the new user may be unable to read it)


def main() -> None:
    number, user, *command = sys.argv[1:]
    link = socket.socket(fileno=int(number))
    link.set_inheritable(False)
    link.send(b"ready")
    if not link.recv(1):
        return
    if not (child := os.fork()):
        become(user, command)
    threading.Thread(target=pass_signals, args=(link, child), daemon=True).start()
    while True:
        pid, status = os.waitpid(-1, os.WUNTRACED)
        if pid == child:
            link.send(b"%d" % status)
            if not os.WIFSTOPPED(status):
                os._exit(0)


def become(user: str, command: list[str]) -> None:
    try:
        if user:
            uid, gid, *groups = map(int, user.split(":"))
            os.setgroups(groups)
            os.setgid(gid)
            os.setuid(uid)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        os.execvp(command[0], command)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        print(f"{command[0]!r} cannot be run in the sandbox: {cause}.", file=sys.stderr, flush=True)
        os._exit(126 if isinstance(error, PermissionError) else 127)


def pass_signals(link: socket.socket, child: int) -> None:
    try:
        while said := link.recv(1):
            os.kill(child, said[0])
    except ProcessLookupError:
        return
    except OSError:
        pass
    os._exit(1)  # wardfs has gone


if __name__ == "__main__":
    main()
