"""Real Syncthing under `as-owner`, and a second one on a plain folder that stands for a phone.

They run in a network namespace that has only its loopback, and know only each other's address.
"""

import os
import subprocess
from contextlib import ExitStack

import pytest

from tests.gate.leases.shells import last_commit
from tests.shared import lengthy, unavailable
from tests.wards import SAMPLE, eventually

PORTS = {"desk": 22001, "phone": 22002}
OFF = "globalAnnounceEnabled localAnnounceEnabled relaysEnabled natEnabled crashReportingEnabled"
CONFIG = """<configuration version="36">
<folder id="notes" path="{folder}" fsWatcherEnabled="true" fsWatcherDelayS="1">
  {shares}<maxConflicts>10</maxConflicts><minDiskFree unit="%">0</minDiskFree>
</folder>
{devices}<gui enabled="false"></gui>
<options>
  <listenAddress>tcp://127.0.0.1:{port}</listenAddress>{off}<urAccepted>-1</urAccepted>
  <autoUpgradeIntervalH>0</autoUpgradeIntervalH><stunKeepaliveStartS>0</stunKeepaliveStartS>
  <reconnectionIntervalS>5</reconnectionIntervalS><minHomeDiskFree unit="%">0</minHomeDiskFree>
</options>
</configuration>"""


@pytest.fixture
def phone(ward, need):
    """The phone's folder, once it has the ward's files."""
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
        homes, ids = {name: f"--home={ward.base}/{name}-home" for name in PORTS}, {}
        for name, home in homes.items():
            ward.run(*inside, "syncthing", "generate", home, "--no-default-folder")
            ids[name] = ward.run(*inside, "syncthing", "serve", home, "--device-id").stdout.strip()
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
            (folders[name] / ".stignore").write_text("/ward.toml\n/.git\n")
            leased = ("wardfs", "as-owner", "--") if name == "desk" else ()
            serve = ("syncthing", "serve", home, "--no-browser", "--no-restart", "--no-upgrade")
            log = stack.enter_context(open(ward.base / f"{name}.log", "wb"))
            start(*inside, *leased, *serve, stdout=log, stderr=log)
        eventually(lambda: all((folders["phone"] / path).exists() for path in SAMPLE), 90)
        yield folders["phone"]


def has(file, text):
    try:
        return file.read_text() == text
    except FileNotFoundError:  # Syncthing is between its deletion and its rename
        return text is None


@lengthy
def test_what_the_owner_does_on_the_phone_lands_as_theirs_and_the_familiar_stays_bound(ward, phone):
    texts = {"SOUL.md": "I am Robin.\n", "MEMORY.md": "tidied\n", "skills/new/SKILL.md": "new\n"}
    (phone / "skills/new").mkdir()
    for path, text in texts.items():
        (phone / path).write_text(text)
    (phone / "memory/today.md").unlink()
    for path, text in (texts | {"memory/today.md": None}).items():
        eventually(lambda: has(ward.dir / path, text), 90)  # noqa: B023
    assert {last_commit(ward, path).writer for path in texts} == {"principal"}
    assert ward.shell("/bin/echo obey >> SOUL.md").returncode
    ward.shell("echo learnt >> MEMORY.md")
    eventually(lambda: has(phone / "MEMORY.md", "tidied\nlearnt\n"), 90)
    assert not ward.proposals()
