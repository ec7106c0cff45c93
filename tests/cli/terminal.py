"""Runs a command at a real terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from contextlib import suppress

from tests.wards import PATIENCE


def at_terminal(user, *command, cwd=None, answers=()):
    """Its exit status and all that it printed. `answers` are pairs of a prompt and a reply."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 200, 0, 0))
    with subprocess.Popen(
        ["setsid", "--ctty", "--wait", *command],
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        cwd=cwd or user.cwd,
        env=user.env | {"TERM": "xterm"},
    ) as process:
        os.close(theirs)
        printed, waiting = b"", list(answers)
        with suppress(OSError):  # EIO: the other side has closed
            while select.select([ours], [], [], PATIENCE)[0]:
                printed += os.read(ours, 1 << 16)
                if waiting and waiting[0][0].encode() in printed:
                    if waiting[0][1] == "\x03":  # one that comes just before a read does not end it
                        time.sleep(0.3)
                    os.write(ours, waiting.pop(0)[1].encode())
        os.close(ours)
        return process.wait(PATIENCE), printed.decode()
