"""Makes a sandbox known to the daemon, before its command starts."""

import os
import time
from contextlib import AbstractContextManager

from wardfs.client import Ward
from wardfs.errors import Refused
from wardfs.home import Record
from wardfs.store.files.sandboxes import Sandbox, Sandboxes


def enrolled(
    ward: Ward, record: Record, pid: int, writer: str | None, gaps: list[str]
) -> AbstractContextManager[None]:
    """Enrol a sandbox. That takes write access beside the vault, and no key, so cron can do it."""
    if writer and ward.status().pid != record.listener():
        raise Refused(
            "The daemon runs in another pid namespace, so it could not tell this writer from the "
            "others. Name the writer by its uid, under [wardfs.writer_uids] in ward.toml."
        )
    entry = Sandbox(pid, os.getuid(), record.id, writer, gaps, time.time_ns())
    return Sandboxes(record.state).holding(entry)
