"""`python -m wardfs.daemon.alarm STATE MODE down|up WHY`: an alert that needs no daemon.

It tells the principal that a ward has gone down, or that its daemon keeps dying. Keepers outlive
upgrades, so this name and these arguments must stay.
"""

import logging
import sys
import time
from contextlib import suppress
from pathlib import Path

import trio

from wardfs.daemon import confinement, log_file, mounting
from wardfs.daemon.alerts.delivery import Deliveries
from wardfs.errors import WardError
from wardfs.home import Record
from wardfs.keeper.children import UNIT
from wardfs.store.files import alert_files
from wardfs.store.files.alert_files import Memory, Notice

log = logging.getLogger(__name__)

_PATIENCE = 20  # seconds for the receivers: a unit's restart waits for this


def main(state: str, mode: str, outcome: str, why: str) -> int:
    file = Path(state, "daemon.log")
    log_file.keep_for(Path(state), mode)
    try:
        record = Record.read(Path(state))
        if outcome == "down":
            way = "systemd mounts it anew" if mode == UNIT else f"Run {record.command('mount')}"
            topic = "ward down"
            text = (
                f"The ward has gone down, because {why.rstrip('.')}. Calls on its folder fail, and "
                f"no saved text is lost. {way}. Then restart the programs that were in the folder."
            )
        else:
            topic = "daemon keeps dying"
            text = (
                f"The ward's daemon keeps dying. The last time, {why}. Each is replaced, so calls "
                f"only pause, but a save that is under way fails. {file} may have the cause."
            )
        log.warning("ALERT %s", text)
        _send(record, Notice(time=time.time_ns(), topic=topic, text=text))
    except (WardError, OSError) as error:
        log.error("The owner could not be told that %s: %s", why, error)
        return 1
    return 0


def _send(record: Record, notice: Notice) -> None:
    """Try each receiver once. What does not arrive is queued for the next daemon, if none runs."""
    if not (record.state / "alerts").exists():
        return
    if record.is_system:  # its daemon wrote that file, so root must not act on it
        confinement.enter(record, mounting.account(record), with_mount=False)
    deliveries = Deliveries(record, Memory(), time.time_ns)
    deliveries.reload()
    if missed := trio.run(deliveries.send_once, notice, _PATIENCE):
        with suppress(WardError), record.locked(0):
            memory = alert_files.memory(record.state)
            for name in missed:
                memory.outboxes.setdefault(name, alert_files.Outbox()).notices.append(notice)
            alert_files.save_memory(record.state, memory)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
