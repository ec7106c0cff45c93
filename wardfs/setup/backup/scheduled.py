"""One backup of a schedule: `python -m wardfs.setup.backup.scheduled STATE FOLDER`.

It leaves word of how it went in the state folder, where the daemon finds it and raises any alert.
"""

import json
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import disk, home, signing
from wardfs.client import Verification, connection, keyfile
from wardfs.control_socket import NotRunning
from wardfs.errors import BadInput, NoDaemon, Refused, WardError
from wardfs.home import Record
from wardfs.messages import Message, history, upkeep
from wardfs.messages.upkeep import Backups, Run, Schedule
from wardfs.operations.verify.problems import UNERASED
from wardfs.setup import offline
from wardfs.setup.backup import create, outfile
from wardfs.setup.backup.packing import UNREADABLE
from wardfs.setup.protect import Stage
from wardfs.store.snapshot import PruneUnfinished
from wardfs.text import some, visible

_FLAWED = "-flawed"
_PATIENCE = 900  # seconds
_LONGEST_TROUBLE = 1000


def exchange(record: Record, request: Message, key: Ed25519PrivateKey | None = None) -> Any:
    """Send a request, with or without a daemon."""
    try:
        return connection.exchange(record, request, key, None)
    except NotRunning:
        return offline.exchange(record, request, key, None)


def state_of(record: Record) -> Backups:
    return Backups.model_validate(exchange(record, upkeep.CheckBackups()))


def run(record: Record, folder: Path, stage: Stage, patience: float = 0) -> Run:
    """Make a backup, drop the oldest, and leave word. It raises only if it cannot do the last.

    It waits so many seconds for a prune to end, or for a daemon that is starting, as at boot.
    """
    try:
        ended = _back_up_in_turn(record, folder, stage, time.monotonic() + patience)
    except (WardError, OSError) as error:
        trouble = f"a backup failed. {error}"[:_LONGEST_TROUBLE]
        ended = Run(time=time.time_ns(), trouble=trouble)
    disk.replace(record.state / upkeep.RESULT, json.dumps(ended.model_dump()).encode(), 0o600)
    with suppress(WardError):  # the daemon's own look finds it, then
        state_of(record)
    return ended


def made_for(record: Record, folder: Path) -> list[Path]:
    """The ward's scheduled backups there, oldest first. No other file is ever deleted."""
    name = re.compile(rf"{re.escape(_prefix(record))}\d{{8}}T\d{{6}}\.\d{{3}}Z({_FLAWED})?\.tar")
    return sorted(each for each in folder.iterdir() if name.fullmatch(each.name))


def _back_up_in_turn(record: Record, folder: Path, stage: Stage, deadline: float) -> Run:
    pause = 1
    while time.monotonic() < deadline:
        with suppress(PruneUnfinished, NoDaemon):
            return _back_up(record, folder, stage)
        time.sleep(pause)
        pause *= 2
    return _back_up(record, folder, stage)


def _back_up(record: Record, folder: Path, stage: Stage) -> Run:
    schedule, key = _terms(record, folder)
    found = Verification.model_validate(exchange(record, history.Verify())).problems
    problems = [each for each in found if each != UNERASED]  # no backup is made until that ends
    seconds, rest = divmod(time.time_ns(), 10**9)
    moment = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(seconds))}.{rest // 10**6:03}Z"
    draft = folder / f".{_prefix(record)}new"
    outfile.check_for_backup(home.resolved(folder) / f"{_prefix(record)}{moment}.tar")
    with outfile.room_at(draft) as room:
        written = create.write(record, room / "backup.tar", key, problems, stage)
        _terms(record, folder)  # if they have lapsed meanwhile, `recover` would refuse it
        unread = [path for path, why in written.seal.left_out.items() if why == UNREADABLE]
        flaws = [f"`wardfs verify` finds this: {some(problems)}"] if problems else []
        flaws += [f"these could not be read: {some(unread)}"] if unread else []
        file = folder / f"{_prefix(record)}{moment}{_FLAWED if flaws else ''}.tar"
        (room / "backup.tar").rename(file)
        with suppress(OSError):
            disk.sync_folder(folder)
        _drop_old(record, file, schedule.keep)
    trouble = f"the newest backup is flawed: {'; '.join(flaws)}" if flaws else None
    return Run(time=time.time_ns(), file=str(file), trouble=trouble and trouble[:_LONGEST_TROUBLE])


def _terms(record: Record, folder: Path) -> tuple[Schedule, Ed25519PrivateKey]:
    found, again = state_of(record), f"Run {record.command('backup --every ...')} again."
    if found.schedule is None or found.schedule.folder != str(folder):
        raise Refused(
            f"The ward has no schedule for backups to {visible(str(folder))}. Remove the cron job "
            f"that runs this, or run {record.command('backup --every ...')} to make one."
        )
    if not found.is_authorized:
        raise Refused(f"The key that signed the schedule has been removed from the ward. {again}")
    with suppress(BadInput):
        key = keyfile.load(record.state / upkeep.SEALING_KEY, None)
        if key and signing.public_line(key.public_key()) == found.schedule.public_key:
            return found.schedule, key
    raise Refused(f"The key that seals them, {upkeep.SEALING_KEY}, is missing or damaged. {again}")


def _drop_old(record: Record, newest: Path, keep: int) -> None:
    """Keep the last few and, however old it is, the last one that has no flaw."""
    made = [*(each for each in made_for(record, newest.parent) if each != newest), newest]
    sound = [each for each in made if not each.stem.endswith(_FLAWED)]
    for file in set(made[:-keep]).difference(sound[-1:]):
        file.unlink(missing_ok=True)


def _prefix(record: Record) -> str:
    return f"wardfs-{record.state.name}-"


def main(state: str, folder: str) -> int:
    try:
        record = Record.read(Path(state))
        os.environ["WARDFS_HOME"] = str(record.data)
        ended = run(record, Path(folder), lambda *_: lambda _: None, _PATIENCE)
    except (WardError, OSError) as error:
        print(f"No backup was made of the ward in {visible(state)}: {error}", file=sys.stderr)
        return 1
    if ended.trouble:
        print(f"{visible(str(record.directory))}: {ended.trouble}", file=sys.stderr)
    return int(bool(ended.trouble))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
