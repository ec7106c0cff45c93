"""The systemd that runs a program of this user's: the system's for root, and else the user's."""

import os
import subprocess
from pathlib import Path

import platformdirs

from wardfs.setup.service import units

_PATIENCE = 120  # seconds


class Manager:
    def __init__(self) -> None:
        self.is_system = os.geteuid() == 0
        if self.is_system:
            self.scope, self.target = "--system", "multi-user.target"
            self.folder = Path("/etc/systemd/system")
        else:
            self.scope, self.target = "--user", "default.target"
            self.folder = platformdirs.user_config_path("systemd") / "user"

    @property
    def runs(self) -> bool:
        """Not under a WARDFS_HOME, which keeps all in one folder."""
        is_here = units.system_runs() and not os.environ.get("WARDFS_HOME")
        return is_here and self.run("show", "--property=Version")

    def run(self, *arguments: str) -> bool:
        command = ["systemctl", self.scope, "--no-ask-password", *arguments]
        try:
            done = subprocess.run(command, input="", capture_output=True, timeout=_PATIENCE)
        except subprocess.TimeoutExpired:
            return False
        return done.returncode == 0

    def remove(self, *names: str) -> bool:
        """Stop and remove these units. False if there were none."""
        if found := [name for name in names if (self.folder / name).exists()]:
            self.run("disable", "--now", *found)
            for name in found:
                (self.folder / name).unlink()
            self.run("daemon-reload")
            self.run("reset-failed", *found)
        return bool(found)
