"""The processes that are in a ward's folder, and that the end of its mount would leave stranded.

Only links in /proc are read, and so a mount that is dead or hangs holds nothing up.
"""

import os
from contextlib import suppress
from pathlib import Path

from wardfs import mountpoint
from wardfs.home import Record


def processes(record: Record) -> list[str]:
    """Each that works there or has a file open, as `program[pid]`, if we may look into it."""
    found = []
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
        with suppress(OSError):
            folder = Path(f"/proc/{pid}")
            if (
                pid != os.getpid()
                and (places := _places(record, folder))
                and _is_in(folder, places)
            ):
                name = os.fsdecode((folder / "comm").read_bytes()).rstrip("\n")
                found.append(f"{name}[{pid}]")
    return found


def _places(record: Record, process: Path) -> list[Path]:
    """Where the process sees the ward, which in a container is at another path."""
    ours = f" - {mountpoint.FILESYSTEM} {record.id} ".encode()
    with (process / "mountinfo").open("rb") as lines:
        return [each.place for each in mountpoint.table(b"".join(x for x in lines if ours in x))]


def _is_in(process: Path, places: list[Path]) -> bool:
    for link in (process / "cwd", *(process / "fd").iterdir()):
        with suppress(OSError):
            if any(map(link.readlink().is_relative_to, places)):
                return True
    return False
