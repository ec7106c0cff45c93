"""Two real Syncthing instances: one on a ward, and one on a plain folder that stands for a phone.

They run in a network namespace that has only its loopback, and know only each other's address.
"""

import os
import subprocess
import time
from contextlib import ExitStack, suppress
from functools import partial

import pytest

from tests.shared import lengthy, unavailable
from tests.wards import SAMPLE, eventually
from wardfs.client import Refused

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
            process = stack.enter_context(subprocess.Popen(command, env=ward.env, **options))
            stack.callback(process.terminate)
            return process

        script = "ip link set lo up && echo ready && exec cat"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        network = start("unshare", "-n", "sh", "-c", script, **pipes)
        assert network.stdout.readline() == b"ready\n"
        syncthing = ("nsenter", "-t", str(network.pid), "-n", "syncthing")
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
            start(
                *syncthing,
                "serve",
                home,
                "--no-browser",
                "--no-restart",
                "--no-upgrade",
                stdout=log,
            )
        eventually(lambda: all((folders["phone"] / path).exists() for path in SAMPLE), 90)
        yield folders["phone"]


def append(file, text):
    with open(file, "a") as out:
        out.write(text)


def has(file, text):
    try:
        return file.read_text() == text
    except FileNotFoundError:  # Syncthing is between its deletion and its rename
        return False


def test_an_edit_on_the_phone_gets_the_verdict_of_its_text(ward, phone):
    line = "- typed on the train\n"
    for path in ("MEMORY.md", "AGENTS.md", "SOUL.md"):
        append(phone / path, line)
    (phone / "memory/today.md").write_text("summary\n")
    eventually(lambda: ward.read("MEMORY.md") == SAMPLE["MEMORY.md"] + line, 60)
    eventually(lambda: len(ward.proposals()) == 2, 60)
    eventually(lambda: "refused" in [each.decision for each in ward.client.log("SOUL.md")], 60)
    assert ward.proposed("AGENTS.md") == [SAMPLE["AGENTS.md"] + line]
    assert ward.proposed("memory/today.md") == ["summary\n"]
    assert [each.event for each in ward.client.log("MEMORY.md")].count("delete") == 0
    for path in ("AGENTS.md", "SOUL.md", "memory/today.md"):
        assert ward.read(path) == SAMPLE[path]

    # After an approval the two are in step again, and the agent's lines reach the phone.
    for proposal in ward.proposals():
        ward.client.approve(proposal)
    append(ward.dir / "MEMORY.md", "- from the agent\n")
    eventually(lambda: has(phone / "MEMORY.md", ward.read("MEMORY.md")), 60)
    assert has(phone / "AGENTS.md", ward.read("AGENTS.md"))
    assert ward.proposals() == []


@lengthy
def test_a_deletion_on_the_phone_is_judged_and_a_kept_file_returns_there(ward, phone):
    for path in ("MEMORY.md", "BOOTSTRAP.md"):
        (phone / path).unlink()
    assert eventually(lambda: ward.proposed("MEMORY.md"), 90) == [None]
    eventually(lambda: not (ward.dir / "BOOTSTRAP.md").exists(), 60)
    eventually(lambda: has(phone / "MEMORY.md", SAMPLE["MEMORY.md"]), 90)


@lengthy
def test_when_both_sides_write_at_once_neither_line_is_lost(ward, phone):
    """The later text wins, and Syncthing moves the other to a name of its own."""
    for folder, line in ((ward.dir, "- from the agent\n"), (phone, "- typed on the train\n")):
        for path in ("MEMORY.md", "memory/today.md"):
            append(folder / path, line)
            if folder == phone:
                os.utime(phone / path, (time.time() + 60,) * 2)
    (proposal,) = eventually(ward.proposals, 90)
    assert (proposal.action, proposal.path) == ("move", "MEMORY.md")
    assert ward.read("MEMORY.md").endswith("- from the agent\n")

    def approve():
        with suppress(Refused):  # Syncthing has tried again, with another time in the name
            return ward.client.approve(ward.proposals()[-1])

    eventually(approve)
    for path in ("MEMORY.md", "memory/today.md"):
        eventually(partial(has, ward.dir / path, SAMPLE[path] + "- typed on the train\n"), 90)
        (copy,) = ward.dir.glob(path.replace(".md", ".sync-conflict-*.md"))
        assert copy.read_text() == SAMPLE[path] + "- from the agent\n"
    assert ward.proposals() == []
