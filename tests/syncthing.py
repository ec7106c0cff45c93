"""Two real Syncthing instances: one on a ward, and one on a plain folder that stands for a phone.

They run in a network namespace that has only its loopback, and know only each other's address.
"""

import os
import subprocess
from contextlib import ExitStack, contextmanager

from tests.shared import unavailable
from tests.wards import SAMPLE, eventually

PORTS = {"desk": 22001, "phone": 22002}
OFF = (
    "globalAnnounceEnabled localAnnounceEnabled relaysEnabled natEnabled crashReportingEnabled "
    "startBrowser announceLANAddresses"
)
CONFIG = """<configuration version="36">
<folder id="notes" path="{folder}" type="sendreceive" fsWatcherEnabled="true" fsWatcherDelayS="1"
        rescanIntervalS="3600">
  {shares}<maxConflicts>10</maxConflicts><pullerPauseS>2</pullerPauseS>
  <minDiskFree unit="%">0</minDiskFree>
</folder>
{devices}
<gui enabled="false"></gui>
<options>
  <listenAddress>tcp://127.0.0.1:{port}</listenAddress>{off}<urAccepted>-1</urAccepted>
  <autoUpgradeIntervalH>0</autoUpgradeIntervalH><stunKeepaliveStartS>0</stunKeepaliveStartS>
  <reconnectionIntervalS>5</reconnectionIntervalS><minHomeDiskFree unit="%">0</minHomeDiskFree>
</options>
</configuration>"""
# As in docs/how-to/sync-with-a-phone.md.
IGNORED = "/ward.toml\n/.git\n/.obsidian/workspace*.json\n/.trash\n"


@contextmanager
def synced(ward, need, *before):
    """The phone's folder, once it has the ward's files. `before` starts the ward's Syncthing."""
    need("syncthing", "unshare", "nsenter", "ip")
    if os.geteuid():
        unavailable("only root can make a network namespace for programs that use the mount")
    folders = {"desk": ward.dir, "phone": ward.base / "phone"}
    folders["phone"].mkdir()
    with ExitStack() as stack:

        def start(*command, **options):
            process = subprocess.Popen(command, env=ward.env, cwd=ward.dir, **options)
            stack.callback(stack.enter_context(process).terminate)
            return process

        script = "cd /; ip link set lo up && echo ready && exec cat"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        network = start("unshare", "-n", "sh", "-c", script, **pipes)
        assert network.stdout.readline() == b"ready\n"
        inside = ("nsenter", "-t", str(network.pid), "-n")
        syncthing = (*inside, "syncthing")
        homes, ids = {name: f"--home={ward.base}/{name}-home" for name in PORTS}, {}
        for name, home in homes.items():
            assert ward.run(*syncthing, "generate", home, "--no-default-folder").returncode == 0
            ids[name] = ward.run(*syncthing, "serve", home, "--device-id").stdout.strip()
        for name, home in homes.items():
            config = CONFIG.format(
                folder=folders[name],
                port=PORTS[name],
                shares="".join(f'<device id="{each}"/>' for each in ids.values()),
                devices="".join(
                    f'<device id="{ids[n]}"><address>tcp://127.0.0.1:{port}</address></device>'
                    for n, port in PORTS.items()
                ),
                off="".join(f"<{each}>false</{each}>" for each in OFF.split()),
            )
            (ward.base / f"{name}-home/config.xml").write_text(config)
            (folders[name] / ".stignore").write_text(IGNORED)
            log = stack.enter_context(open(ward.base / f"{name}.log", "wb"))
            serve = ("syncthing", "serve", home, "--no-browser", "--no-restart", "--no-upgrade")
            start(*inside, *(before if name == "desk" else ()), *serve, stdout=log, stderr=log)
        eventually(lambda: all((folders["phone"] / path).exists() for path in SAMPLE), 90)
        yield folders["phone"]


def has(file, text):
    try:
        return file.read_text() == text
    except FileNotFoundError:  # Syncthing is between its deletion and its rename
        return text is None
