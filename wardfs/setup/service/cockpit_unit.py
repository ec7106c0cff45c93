"""The units of `cockpit --url`: the system's if root installs them, and else the user's.

systemd holds the port, also while the cockpit restarts, so that the familiar cannot take its place
behind the proxy. The system's cockpit runs as a user that exists only for it, in the group that may
ask system wards.
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from wardfs import home
from wardfs.client import invitation
from wardfs.errors import BadInput, WardError
from wardfs.setup.service import autostart, units
from wardfs.setup.service.managers import Manager

_SERVICE, _SOCKET = "wardfs-cockpit.service", "wardfs-cockpit.socket"
_HEADING = "# Written by `wardfs cockpit --install`. `wardfs cockpit --uninstall` removes it.\n"
_PATIENCE = 120  # seconds

_SOCKET_TEXT = """
[Unit]
Description=wardfs cockpit's port

[Socket]
ListenStream=127.0.0.1:{port}

[Install]
WantedBy=sockets.target
"""
_SERVICE_TEXT = """
[Unit]
Description=wardfs cockpit
Requires={socket}
After={socket}

[Service]
Type=exec
ExecStart={command}
SyslogIdentifier=wardfs-cockpit
Restart=on-failure
RestartSec=3
NoNewPrivileges=yes
{particulars}

[Install]
WantedBy={target}
"""
_OF_THE_SYSTEM = f"""DynamicUser=yes
Group={home.ACCOUNT}
RuntimeDirectory={invitation.OF_THE_SYSTEM.name}
RuntimeDirectoryMode=0750
Environment=HOME={invitation.OF_THE_SYSTEM}
CapabilityBoundingSet=
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
SystemCallFilter=@system-service"""


class CockpitUnit:
    name = _SERVICE

    def __init__(self) -> None:
        self._manager = Manager()

    @property
    def starts_at_boot(self) -> bool:
        return self._manager.is_system or autostart.lingers()

    def install(self, port: int, options: Sequence[str]) -> None:
        """Install the units and start them, with these options of `cockpit`, or leave none."""
        manager = self._manager
        self._must_be_possible(options)
        self.remove()
        meeting_place = invitation.OF_THE_SYSTEM if manager.is_system else home.data_folder()
        invitation.must_be_free(meeting_place)
        units.put(manager.folder / _SOCKET, _HEADING + _SOCKET_TEXT.format(port=port))
        units.put(manager.folder / _SERVICE, _HEADING + self._service(options))
        if not manager.run("enable", "--now", _SOCKET):
            cause = f"systemd cannot listen on port {port}. Name another with --port."
        elif not (manager.run("enable", "--now", _SERVICE) and self._comes_up(meeting_place)):
            cause = f"it did not start. `journalctl {manager.scope} -u {_SERVICE}` has the cause."
        else:
            return
        self.remove()
        raise WardError(f"The cockpit was not installed: {cause}")

    def remove(self) -> bool:
        """Stop and remove the units. False if there were none."""
        return self._manager.remove(_SERVICE, _SOCKET)

    def _service(self, options: Sequence[str]) -> str:
        is_system = self._manager.is_system
        python = [f":{sys.executable}", "-I" if is_system else "-P", "-X", "utf8"]
        data = units.quoted(f"XDG_DATA_HOME={platformdirs.user_data_dir()}")
        return _SERVICE_TEXT.format(
            socket=_SOCKET,
            command=" ".join(map(units.quoted, [*python, "-m", "wardfs", "cockpit", *options])),
            particulars=_OF_THE_SYSTEM if is_system else f"Environment={data}",
            target=self._manager.target,
        )

    def _comes_up(self, meeting_place: Path) -> bool:
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline and self._manager.run("is-active", _SERVICE):
            if invitation.is_served(meeting_place):
                return True
            time.sleep(0.2)
        return False

    def _must_be_possible(self, options: Sequence[str]) -> None:
        if not self._manager.runs:
            raise WardError(
                "No unit was installed: no systemd runs here for this user, or WARDFS_HOME is set. "
                "Leave out --install, and keep the command running in your own way."
            )
        has_a_use = "--fleet" not in options and any(each.is_system for each in home.survey()[0])
        if self._manager.is_system and not has_a_use:
            raise BadInput(
                "No unit was installed: root's serves only the system wards of this machine, and "
                "can read nothing of root's. Run this as the user whose wards or fleet it is for."
            )
