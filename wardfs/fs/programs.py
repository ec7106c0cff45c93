"""What tells a process from every other, and which script it runs.

This needs /proc/PID/stat and cmdline, which can wait for this very daemon. So another thread reads
them, and is given only a moment. If that runs out, the process gets a token by chance.
"""

import os
import re
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

_PATIENCE = 0.25  # seconds
_PATIENCE_ONCE = 2  # for a process that an earlier daemon knew
_START_TIME = 19  # the field of `stat`, counted from the one after the name
_TICKS = os.sysconf("SC_CLK_TCK")
_INTERPRETER = re.compile(
    r"(python|pypy|perl|ruby|php|lua|node|nodejs|deno|bun|tsx|(ba|da|z|k|a|fi)?sh)[\d.]*"
)
_INLINE = re.compile(
    r"-[A-Za-z]*c|-e|-p|--eval|--print|-"
)  # what follows is code, and may be secret
_TAKES_A_VALUE = ("-X", "-W", "-o", "-O", "-r", "--require", "--import", "--loader")
_LONGEST = 120

_readers = ThreadPoolExecutor(2, "proc")


class Program(NamedTuple):
    token: str
    started: float | None = None  # seconds since boot
    script: str | None = None


def uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def ran_at(pid: int, moment: float) -> bool | None:
    """Is the process with this pid the one that had it at that uptime? None if it will not say."""
    if (started := of(pid, _PATIENCE_ONCE).started) is None:
        return None if os.path.exists(f"/proc/{pid}") else False
    return started <= moment


def of(pid: int, patience: float = _PATIENCE) -> Program:
    reading = _readers.submit(_read, pid)
    try:
        return reading.result(patience)
    except (OSError, IndexError):  # which a time-out is, too
        reading.cancel()
        return Program(secrets.token_hex(6))


def _read(pid: int) -> Program:
    ticks = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[_START_TIME]
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes()
    token = blake3(b"%b %d %b" % (boot, pid, ticks)).hexdigest(6)
    with open(f"/proc/{pid}/cmdline", "rb") as source:
        words = source.read(4096).decode(errors="replace").split("\0")
    return Program(token, int(ticks) / _TICKS, script_of(words))


def script_of(words: list[str]) -> str | None:
    """The file or module that an interpreter was given. No other argument is ever recorded."""
    program, *arguments = words
    if not _INTERPRETER.fullmatch(name := os.path.basename(program).lstrip("-")):
        return None
    is_shell, rest = name.endswith("sh"), iter(arguments)
    for word in rest:
        if word == "-m":
            return next(rest, "")[:_LONGEST] or None
        if _INLINE.fullmatch(word) and not (is_shell and word in ("-e", "-p")):
            return None
        if word in _TAKES_A_VALUE and not (word == "-O" and name.startswith("py")):
            next(rest, None)
        elif (
            word
            and not word.startswith("-")
            and (name, word) not in (("deno", "run"), ("bun", "run"))
        ):
            return word[-_LONGEST:] if re.fullmatch(r"[\w./@+ -]+", word) else None
    return None
