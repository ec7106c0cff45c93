"""The link's systemd unit: the system's if root installs it, and else the user's."""

import sys
import time

import platformdirs

from wardfs.errors import WardError
from wardfs.fleet import progress
from wardfs.setup.service import units
from wardfs.setup.service.managers import Manager

NAME = "wardfs-link.service"

_PATIENCE = 10  # seconds for the first word from the hub
_TEXT = """\
# Written by `wardfs fleet link`. `wardfs fleet link --off` removes it.
[Unit]
Description=wardfs link to the fleet's hub
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart={command}
Environment={data}
SyslogIdentifier=wardfs-link
Restart=on-failure
RestartSec=10
NoNewPrivileges=yes
{particulars}

[Install]
WantedBy={target}
"""
# No setting that makes a mount namespace: the link must see the mounts as the owner does.
_OF_THE_SYSTEM = """\
CapabilityBoundingSet=CAP_DAC_OVERRIDE
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
SystemCallFilter=@system-service"""


def is_possible() -> bool:
    return Manager().runs


def install() -> str:
    """Install and start it, and say how that went."""
    manager, began = Manager(), time.time()
    python = [f":{sys.executable}", "-I" if manager.is_system else "-P", "-X", "utf8"]
    command = [*python, "-m", "wardfs", "fleet", "link", "--foreground"]
    text = _TEXT.format(
        command=" ".join(map(units.quoted, command)),
        data=units.quoted(f"XDG_DATA_HOME={platformdirs.user_data_dir()}"),
        particulars=_OF_THE_SYSTEM if manager.is_system else "",
        target=manager.target,
    )
    units.put(manager.folder / NAME, text)
    journal = f"`journalctl {manager.scope} -u {NAME}`"
    if not (manager.run("enable", NAME) and manager.run("restart", NAME)):
        manager.remove(NAME)
        raise WardError(f"systemd would not start the link. {journal} has why.")
    while time.time() < began + _PATIENCE:
        if (found := progress.read()) and found.contact > began:
            linger = "" if manager.is_system else " To keep it up from boot: loginctl enable-linger"
            return f"This host is connected, by the unit {NAME}.{linger}"
        time.sleep(0.1)
    raise WardError(f"{NAME} is installed, but has not reached the hub yet. {journal} has why.")


def remove() -> bool:
    return Manager().remove(NAME)
