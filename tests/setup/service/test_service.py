"""One system ward, with a harness, through all that can happen to a service."""

import subprocess

import pytest

from tests.shared import lengthy
from tests.wards import SAMPLE, eventually
from wardfs import mountpoint

DIR, UNIT, HARNESS = "/srv/agent", "wardfs@srv-agent.service", "harness@srv-agent.service"
SOUL = SAMPLE["SOUL.md"].strip()
SET_UP = r"""
cp /opt/wardfs/lib/python*/site-packages/wardfs/setup/files/harness@.service /etc/systemd/system
printf '#!/bin/sh\nset -e; cat SOUL.md; echo woke >> MEMORY.md; exec sleep infinity\n' \
    > /usr/local/bin/your-harness
chmod +x /usr/local/bin/your-harness
systemctl enable --now "harness@$(systemd-escape --path /srv/agent).service"
"""
# Tries without a pause until its input ends, and prints each outcome that it has met. It goes by
# the path, and by a descriptor of whatever was there when it began.
HAMMER = """
import os, select, sys
folder, seen = sys.argv[1], set()
first, outside = os.open(folder, os.O_PATH), os.stat(os.path.dirname(folder)).st_dev
print(flush=True)
while not seen or not select.select([sys.stdin], [], [], 0)[0]:
    for way in (folder, first):
        for step in (lambda: os.chmod(".", 0o755), lambda: open("SOUL.md", "w").close()):
            try:
                os.chdir(way)
                is_bare = os.stat(".").st_dev == outside
                step()
                seen.add("ungated" if is_bare else "gated")
            except OSError as error:
                seen.add(error.strerror)
print(*seen, sep="\\n")
"""


@pytest.fixture(scope="module")
def machine(machine):
    assert machine.protect(DIR)["level"] == "system"
    machine.sh(SET_UP)
    return machine


def daemon(machine):
    return machine.json(f"-C {DIR} status")["pid"]


def wakings(machine):
    return machine.run(f"grep -c woke {DIR}/MEMORY.md", "agent").stdout.strip()


@pytest.fixture
def comes_back(machine):
    """The harness has started exactly once more, and found its ward, when the test ends."""
    machine.until("pgrep -u agent -x sleep")
    before = int(wakings(machine))
    yield
    eventually(lambda: wakings(machine) == str(before + 1), 60)
    assert machine.property(HARNESS, "NRestarts") == "0"
    assert machine.sh(f"cat {DIR}/SOUL.md", "agent") == SOUL
    assert machine.sh(f"grep -c ' {DIR} ' /proc/mounts") == "1"


def test_the_familiar_writes_as_itself_and_can_learn_why_a_write_failed(machine):
    machine.sh(f"cd {DIR}; echo new > memory/new.md; mkdir -m 2700 own; echo x > own/file", "agent")
    assert machine.sh(f"cd {DIR}; stat -c %U:%a memory/new.md own own/file").split() == [
        "agent:644",
        "agent:2700",
        "agent:644",
    ]
    assert "Permission denied" in machine.fails(f"echo x > {DIR}/SOUL.md", "agent")
    assert "SOUL.md was not changed: it is protected" in machine.sh(
        f"cat {DIR}/.ward/last", "agent"
    )
    assert f"read {DIR}/.ward/last" in machine.fails(f"cd {DIR}; wardfs status", "agent")
    assert machine.json(f"-C {DIR} log SOUL.md")[-1]["uid"] == 4201


def test_the_daemon_keeps_only_what_the_vault_needs(machine):
    machine.sh(f"wardfs restart {DIR}")  # one that has taken over has all that the first had
    pid = daemon(machine)
    status = dict(line.split(":\t") for line in machine.sh(f"cat /proc/{pid}/status").split("\n"))
    assert status["Uid"].split() == [machine.sh("id -u wardfs")] * 4
    assert (status["Groups"].strip(), status["NoNewPrivs"], status["Seccomp"]) == ("", "1", "2")
    assert {int(value, 16) for name, value in status.items() if name.startswith("Cap")} == {0b11011}
    state = machine.json(f"-C {DIR} status")["vault"].removesuffix("/vault")
    table = map(str.split, machine.sh(f"cat /proc/{pid}/mounts").split("\n"))
    assert {line[1] for line in table if line[3].startswith("rw")} == {"/", state, DIR}
    machine.sh(f"cd /proc/{pid}/root; test ! -e home -a ! -e root/.config -a ! -e run/dbus")
    way_up = f"for fd in /proc/{pid}/fd/*; do test ! -e $fd/../../../../../../../home; done"
    machine.sh(way_up)


def test_the_units_pass_systemds_own_check(machine):
    assert machine.sh(f"systemd-analyze verify {UNIT} {HARNESS} 2>&1") == ""


@pytest.fixture
def hammer(machine):
    """The familiar got hold of the bare folder while the ward was down, and keeps trying."""
    script = f"nice /opt/wardfs/bin/python -c '{HAMMER}'"
    assert machine.sh(f"mkdir ~/plain; {script} ~/plain", "agent") == "ungated"
    machine.sh(f"systemctl stop {UNIT}")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(machine.command(f"{script} {DIR}", "agent"), **pipes) as process:
        process.stdout.readline()
        machine.sh(f"systemctl start {UNIT}")
        yield process


def test_after_a_kill_the_folder_is_never_open_and_all_comes_back(machine, hammer, comes_back):
    machine.sh(f"echo acknowledged >> {DIR}/memory/today.md", "agent")
    old = machine.property(UNIT, "MainPID")
    machine.sh(f"kill -9 {old}")
    machine.until(f"systemctl is-active {UNIT} && ! kill -0 {old} && stat -f {DIR}")
    seen = set(hammer.communicate(timeout=30)[0].splitlines())
    assert {"gated", "Permission denied", "Transport endpoint is not connected"} <= seen
    assert "ungated" not in seen
    assert machine.sh(f"tail -n1 {DIR}/memory/today.md") == "acknowledged"
    assert machine.findings() == {}


def test_the_harness_sees_nothing_of_a_restart_or_of_the_daemons_death(machine):
    machine.until("pgrep -u agent -x sleep")
    before = wakings(machine), machine.property(UNIT, "MainPID")
    script = f"""cd {DIR}; exec 3>> MEMORY.md 4<> scratch; rm scratch; echo; read -r _
    echo later >&3; echo x >&4; tail -n1 MEMORY.md"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(machine.command(script, "agent"), **pipes) as agent:
        agent.stdout.readline()
        machine.sh(f"kill -9 {machine.json(f'restart {DIR}')['pid']}")
        assert agent.communicate("\n", timeout=60)[0] == "later\n"
    assert (wakings(machine), machine.property(UNIT, "MainPID")) == before
    assert machine.property(UNIT, "OOMPolicy") == "continue"


def test_the_watchdog_spares_a_sound_daemon_and_replaces_a_hung_one(machine):
    impatient = f"/run/systemd/system/{UNIT}.d"
    machine.sh(f"mkdir {impatient}; printf '[Service]\\nWatchdogSec=2' > {impatient}/a.conf")
    machine.sh(f"systemctl daemon-reload; systemctl restart {UNIT}; rm -r {impatient}")
    keeper, pid = machine.property(UNIT, "MainPID"), daemon(machine)
    machine.sh(f"sleep 2.5; kill -STOP {pid}")
    assert machine.sh(f"cat {DIR}/SOUL.md", "agent") == SOUL  # it waits for the next daemon
    assert "it hung" in machine.json(f"-C {DIR} log --event restart")[-1]["reason"]
    assert (machine.property(UNIT, "MainPID"), daemon(machine) != pid) == (keeper, True)
    machine.sh(f"systemctl daemon-reload; systemctl restart {UNIT}")


@lengthy
def test_it_sleeps_and_wakes_and_is_not_moved_unnoticed(machine):
    drowsy = f"/run/systemd/system/{UNIT}.d"
    settings = "[Service]\\nWatchdogSec=8\\nEnvironment=WARDFS_SLEEP_AFTER=1"
    machine.sh(f"mkdir -p {drowsy}; printf '{settings}' > {drowsy}/a.conf")
    machine.sh(f"systemctl daemon-reload; systemctl restart {UNIT}; rm -r {drowsy}")
    keeper, asleep = machine.property(UNIT, "MainPID"), "! pgrep -u wardfs"
    machine.until(asleep)
    machine.fails("cat /var/lib/wardfs/system/public/*/keeper", "agent")
    machine.sh("sleep 9")
    assert machine.sh(f"cat {DIR}/SOUL.md", "agent") == SOUL
    assert machine.property(UNIT, "MainPID") == keeper
    machine.until(asleep)
    machine.sh("mv /srv /aside")
    machine.until(f"test -f {DIR}/SOUL.md")
    assert "was renamed" in machine.json(f"-C {DIR} log --event unmount")[-1]["reason"]
    machine.sh(f"systemctl daemon-reload; systemctl restart {UNIT}")


def test_a_keeper_that_ran_out_of_memory_leaves_a_dead_mount_and_an_alert(machine):
    stop = f"/opt/wardfs/bin/python -I -m wardfs.daemon.unit stop {DIR}"
    said = machine.sh(f"WARDFS_HOME=/var/lib/wardfs/system SERVICE_RESULT=oom-kill {stop} 2>&1")
    assert "ALERT The ward has gone down, because its keeper was killed (oom-kill)" in said
    assert machine.sh(f"grep -c ' {DIR} ' /proc/mounts") == "1"


@lengthy
def test_a_restart_takes_the_harness_along(machine, comes_back):
    machine.sh(f"systemctl restart {UNIT}")


@pytest.mark.parametrize(
    "stop",
    [
        f"systemctl stop {UNIT}",
        f"wardfs unmount {DIR}",
        pytest.param(f"umount -l {DIR}", marks=lengthy),
    ],
)
def test_a_stop_seals_the_folder_and_stops_the_harness(machine, comes_back, stop):
    machine.sh(stop)
    for unit in (UNIT, HARNESS):
        eventually(lambda unit=unit: machine.property(unit, "ActiveState") == "inactive", 60)
    assert machine.sh(f"ls {DIR}", "agent") == mountpoint.NOTE
    machine.sh(f"chattr -i {DIR}")  # as on a filesystem that has no such flag
    machine.fails(f"chmod u+w {DIR} || touch {DIR}/SOUL.md || mv {DIR} /srv/aside", "agent")
    pid = machine.json(f"mount {DIR}")["pid"]
    assert machine.sh(f"ps -o ppid= {pid}") == machine.property(UNIT, "MainPID")


@pytest.mark.parametrize("power_cut", [False, True])
def test_it_is_there_after_a_reboot(machine, comes_back, power_cut):
    machine.reboot(power_cut=power_cut)
    assert machine.json(f"-C {DIR} verify")["ok"]


def test_unprotect_undoes_it_all(machine):
    files = f"cd {DIR}; find . -printf '%p %u %m\\n' | sort; cat MEMORY.md"
    machine.until("pgrep -u agent -x sleep")
    before = machine.sh(files)
    machine.sh(f"wardfs unprotect {DIR}")
    assert machine.sh(files) == before
    assert machine.property(HARNESS, "ActiveState") == "inactive"
    machine.sh(f"systemctl disable {HARNESS}; echo mine > {DIR}/SOUL.md")
    assert machine.sh("find /etc /usr/sbin -name '*wardfs*'; pgrep -u wardfs || :") == ""
    assert machine.property(UNIT, "LoadState") == "not-found"
    assert machine.json("list") == []
