"""What starts a ward's scheduled backups: a systemd timer, or else a line for cron."""

import shlex
import sys
from pathlib import Path

from wardfs.home import Record
from wardfs.messages.upkeep import Schedule
from wardfs.setup.service import units
from wardfs.setup.service.units import Unit

_SERVICE = """\
# Written by `wardfs backup --every`.
[Unit]
Description=wardfs backup of the ward {ward}
After={guard} remote-fs.target

[Service]
Type=oneshot
ExecStart={command}
SyslogIdentifier=wardfs-backup
Nice=10
"""
_TIMER = """\
# Written by `wardfs backup --every`.
[Unit]
Description=wardfs backups of the ward {ward}

[Timer]
OnCalendar={calendar}
Persistent=true
RandomizedDelaySec=10min
FixedRandomDelay=true

[Install]
WantedBy=timers.target
"""


class Timer:
    """It is named after the state folder, and so goes on working when the ward is moved."""

    def __init__(self, record: Record) -> None:
        self._record, self._unit = record, Unit(record)
        self.name = f"wardfs-backup-{record.state.name}.timer"
        self._file = self._unit.folder / self.name
        self._service = self._file.with_suffix(".service")

    @property
    def is_possible(self) -> bool:
        return self._unit.has_manager

    @property
    def is_installed(self) -> bool:
        return self._file.exists()

    def install(self, schedule: Schedule) -> None:
        python, *arguments = self._command(schedule)
        command = " ".join(map(units.quoted, [f":{python}", *arguments]))
        ward, guard = self._record.state.name, self._unit.name
        hours = "0" if schedule.hours >= 24 else f"0/{schedule.hours}"
        calendar = f"{'Mon ' if schedule.hours > 24 else ''}*-*-* {hours}:00:00"
        units.put(self._service, _SERVICE.format(ward=ward, guard=guard, command=command))
        units.put(self._file, _TIMER.format(ward=ward, calendar=calendar))
        self._unit.run("enable", self.name)  # which reloads
        self._unit.run("restart", self.name)

    def remove(self) -> None:
        if not self.is_installed:
            return
        self._try("stop", self.name, self._service.name)
        self._try("clean", "--what=state", self.name)
        self._try("reset-failed", self._service.name)
        link = self._file.parent / "timers.target.wants" / self.name
        for file in (link, self._service, self._file):
            file.unlink(missing_ok=True)
        self._try("daemon-reload")

    def cron_line(self, schedule: Schedule) -> str:
        hours = "0" if schedule.hours >= 24 else f"*/{schedule.hours}"
        command = shlex.join(self._command(schedule)).replace("%", r"\%")
        return f"0 {hours} * * {'1' if schedule.hours > 24 else '*'} {command}"

    def _command(self, schedule: Schedule) -> list[str]:
        """It names the folder too, so that the store alone cannot make root write elsewhere."""
        python = [sys.executable, "-I" if self._record.is_system else "-P", "-X", "utf8"]
        places = map(str, (self._record.state, Path(schedule.folder)))
        return [*python, "-m", "wardfs.setup.backup.scheduled", *places]

    def _try(self, *arguments: str) -> None:
        if self.is_possible:
            self._unit.run(*arguments, check=False)
