"""Runs a command at a real terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

from tests.wards import PATIENCE, eventually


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
        try:
            printed = _converse(ours, list(answers))
            return process.wait(PATIENCE), printed.decode()
        finally:
            process.kill()


def _converse(terminal, waiting):
    printed = b""
    with open(terminal, "r+b", buffering=0) as screen, suppress(OSError):  # EIO: it has closed
        while select.select([screen], [], [], PATIENCE)[0]:
            printed += screen.read(1 << 16)
            while waiting and waiting[0][0].encode() in printed:
                # Or the reply's echo could cut into the prompt's line. And a Ctrl-C that comes
                # just before a read does not end it.
                eventually(lambda: _is_asleep(os.tcgetpgrp(terminal)), PATIENCE)
                screen.write(waiting.pop(0)[1].encode())
    return printed


def _is_asleep(group):
    """Is every process of the group waiting for something?"""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended
            is_member = os.getpgid(int(process.name)) == group
            if is_member and re.search(r"\nState:\t[RD]", (process / "status").read_text()):
                return False
    return True
