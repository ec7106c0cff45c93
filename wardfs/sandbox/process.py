"""Starts a sandbox, and stands in for its command towards the shell."""

import json
import os
import re
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from wardfs import libc
from wardfs.errors import WardError
from wardfs.sandbox import init, kernel
from wardfs.sandbox.layout import Layout
from wardfs.text import visible

_PASSED = {
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1),
    *(signal.SIGUSR2, signal.SIGALRM, signal.SIGTSTP, signal.SIGCONT, signal.SIGWINCH),
}
_FROM_TERMINAL = 0x80  # SI_KERNEL
_STOP_PASSING = signal.SIGRTMIN
_ISOLATION = ("--unshare-pid", "--unshare-ipc", "--as-pid-1", "--die-with-parent")
_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
_LONGEST_COMMAND = 500
_NO_SCOPES = (
    "this kernel has no Landlock scopes (Linux 6.12), so a sandbox can reach abstract sockets, "
    "such as an X server's"
)


def missing() -> str | None:
    """Why no sandbox can be started."""
    if shutil.which("bwrap") is None:
        return "The sandbox needs bubblewrap. Install it, as with `apt install bubblewrap`."
    try:
        kernel.libseccomp()
    except OSError:
        return "The sandbox needs libseccomp. Install it, as with `apt install libseccomp2`."
    return None


def for_the_record(command: Sequence[str]) -> str:
    """The command line less its logins: the ledger is for ever, and a URL may hold a token."""
    return _LOGIN.sub("...@", visible(shlex.join(command)))[:_LONGEST_COMMAND]


def gaps() -> list[str]:
    """What a sandbox on this machine would leave open."""
    return [] if kernel.has_scopes() else [_NO_SCOPES]


@dataclass(frozen=True, slots=True)
class Sandbox:
    """A sandbox that is set up. Its command starts with `run`."""

    pid: int  # of its process 1
    _link: socket.socket

    def run(self) -> int:
        """The command's exit status, or minus the signal that ended it."""
        self._link.send(b"\0")
        passer = threading.Thread(target=self._pass_signals)
        passer.start()
        try:
            while (said := self._link.recv(16)).isdigit():
                if not os.WIFSTOPPED(status := int(said) & 0xFFFF):
                    return -os.WTERMSIG(status) or os.WEXITSTATUS(status)
                if os.WSTOPSIG(status) == signal.SIGTSTP:
                    os.kill(os.getpid(), signal.SIGSTOP)
        except ConnectionError:
            pass
        finally:
            signal.pthread_kill(passer.ident or 0, _STOP_PASSING)
            passer.join()
            # The command can end of a Ctrl-C before that thread has taken our own copy of it.
            while signal.sigtimedwait({signal.SIGINT, signal.SIGQUIT}, 0):
                pass
        return -signal.SIGKILL

    def _pass_signals(self) -> None:
        """Pass on signals. The terminal's go direct, but only a session's leader hears it end."""
        while (got := signal.sigwaitinfo({*_PASSED, _STOP_PASSING})).si_signo != _STOP_PASSING:
            is_hangup = got.si_signo == signal.SIGHUP and os.getsid(0) == os.getpid()
            if got.si_code != _FROM_TERMINAL or is_hangup:
                with suppress(OSError):
                    self._link.send(bytes([got.si_signo]))


@contextmanager
def started(
    layout: Layout,
    command: Sequence[str],
    folder: Path,
    *,
    user: tuple[int, ...] | None = None,
    stdout: int | None = None,
) -> Iterator[Sandbox]:
    """Set up a sandbox, of which no process is left afterwards.

    Only root can name a `user`: a uid, a gid and any further groups.
    """
    if why := missing():
        raise WardError(why)
    with ExitStack() as stack:
        # bubblewrap inherits the mask, so Ctrl-C does not end it from under the command.
        usual = signal.pthread_sigmask(signal.SIG_BLOCK, {*_PASSED, _STOP_PASSING})
        stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, usual)
        stack.enter_context(_terminal_taken_back())
        ours, theirs = map(stack.enter_context, socket.socketpair(type=socket.SOCK_SEQPACKET))
        rules, info = kernel.system_call_filter(), libc.memory_file("info")
        stack.callback(os.close, rules)
        stack.callback(os.close, info)
        powers = ("SETUID", "SETGID", "KILL", "DAC_READ_SEARCH") if user else ()
        bubblewrap = subprocess.Popen(
            [
                *("bwrap", *_ISOLATION, *layout.options(), "--chdir", str(folder)),
                *("--cap-drop", "ALL"),
                *(word for power in powers for word in ("--cap-add", f"CAP_{power}")),
                *("--seccomp", str(rules), "--info-fd", str(info), "--"),
                *(os.path.realpath(sys.executable), "-I", "-S", os.path.realpath(init.__file__)),
                *(str(theirs.fileno()), ":".join(map(str, user or ())), *command),
            ],
            cwd="/",
            env=layout.environment,
            stdout=stdout,
            pass_fds=(rules, info, theirs.fileno()),
            preexec_fn=kernel.enter_scope if kernel.has_scopes() else None,
        )
        stack.callback(bubblewrap.wait)
        stack.callback(bubblewrap.kill)
        theirs.close()
        if not ours.recv(16):
            raise WardError(
                "bubblewrap could not make the sandbox, and nothing was run. Unless it names "
                "another cause above, this user may not make user namespaces here. "
                "`wardfs doctor` says how to mend that."
            )
        pid = json.loads(os.pread(info, 1 << 12, 0))["child-pid"]
        stack.callback(_end, libc.pidfd_open(pid))
        yield Sandbox(pid, ours)


def _end(first: int) -> None:
    """Kill process 1 and wait for it. It is dead only once all the others are."""
    with suppress(ProcessLookupError):
        libc.pidfd_send_signal(first, signal.SIGKILL)
    select.select([first], [], [])
    os.close(first)


@contextmanager
def _terminal_taken_back() -> Iterator[None]:
    """Take the foreground back afterwards: a shell in the sandbox cannot name us to return it."""
    with ExitStack() as stack:
        with suppress(OSError):
            terminal = os.open("/dev/tty", os.O_RDWR | os.O_NOCTTY)
            stack.callback(os.close, terminal)
            if os.tcgetpgrp(terminal) == os.getpgrp():
                stack.callback(_take_foreground, terminal)
        yield


def _take_foreground(terminal: int) -> None:
    usual = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    with suppress(OSError):
        try:
            os.killpg(os.tcgetpgrp(terminal), 0)  # alive: we were put in the background since
        except ProcessLookupError:
            os.tcsetpgrp(terminal, os.getpgrp())
    signal.signal(signal.SIGTTOU, usual)
