"""What a daemon uses, and whether the principal gets through to it."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from tests.faults.scale import MIB


def memory(ward, which="VmHWM"):
    """MiB: by default, the most that it has ever had resident."""
    status = Path(f"/proc/{ward.pid}/status").read_text()
    return int(re.search(rf"{which}:\s*(\d+)", status)[1]) >> 10


def descriptors(ward):
    return len(os.listdir(f"/proc/{ward.pid}/fd"))


def held_open(ward):
    """Its descriptors, but for those of the callers that it remembers, which have a limit."""
    found = []
    for link in Path(f"/proc/{ward.pid}/fd").iterdir():
        with suppress(OSError):
            found.append(os.readlink(link))
    return [name for name in found if not name.startswith("/proc/")]


def on_disk(ward, pattern):
    return round(sum(each.stat().st_size for each in ward.record.state.glob(pattern)) / MIB, 1)


class Watch:
    """Each `look` is a round of the principal's commands, of which none may fail."""

    def __init__(self, ward, path):
        self._ward, self._path = ward, path
        self._looks = self._slowest = self.descriptors = 0

    def look(self):
        ward, client = self._ward, self._ward.client
        ward.rewind_watchdog()
        self._looks += 1
        text = f"look {self._looks}\n".encode() * 10_000  # too long to go unannounced
        for command, is_right in (
            (client.status, lambda found: found.healthy),
            (client.proposals, lambda found: len(found) <= 1000),
            (lambda: client.put(self._path, text), lambda done: done.changed == [self._path]),
            (lambda: client.read(self._path), lambda found: found == text),
            (lambda: client.log(limit=20), len),
        ):
            began = time.monotonic()
            assert is_right(command())
            self._slowest = max(self._slowest, time.monotonic() - began)
            self.descriptors = max(self.descriptors, descriptors(ward))

    def figures(self):
        return {
            "peak_MiB": memory(self._ward),
            "descriptors": self.descriptors,
            "store_MiB": round(self._ward.client.status().store_bytes / MIB, 1),
            "log_MiB": on_disk(self._ward, "daemon.log*"),
            "commands": self._looks * 5,
            "slowest_command_s": round(self._slowest, 2),
        }
