"""Plain `protect`, by a user who has no root, and whose own systemd runs."""

import pytest

from tests.shared import lengthy

DIR, UNIT = "/home/ida/w", "wardfs@home-ida-w.service"
MANAGER = "systemctl start user@4202"  # as a login does


@pytest.fixture(scope="module")
def machine(machine):
    machine.sh(MANAGER)
    for name in ("w", "manual", "apart", "homed"):
        machine.populate(f"/home/ida/{name}", "ida")
    return machine


def test_protect_enables_a_unit_and_says_how_far_that_goes(machine):
    assert "loginctl enable-linger" in machine.sh(f"wardfs protect {DIR}", "ida")
    found = machine.json(f"-C {DIR} status", "ida")
    assert (found["level"], machine.sh(f"ps -o ppid= {found['pid']}")) == (
        "mount",
        machine.property(UNIT, "MainPID", "ida"),
    )
    assert machine.findings(DIR, "ida") == dict.fromkeys(("key", "parent", "reboot"), "warning")
    machine.sh("loginctl enable-linger ida")
    assert "reboot" not in machine.findings(DIR, "ida")


def test_it_comes_back_after_a_kill_and_stays_down_after_unmount(machine):
    machine.sh(
        f"echo kept >> {DIR}/MEMORY.md; kill -9 {machine.property(UNIT, 'MainPID', 'ida')}", "ida"
    )
    machine.until(f"grep kept {DIR}/MEMORY.md", "ida")
    machine.sh(f"wardfs unmount {DIR}", "ida")
    assert machine.property(UNIT, "ActiveState", "ida") == "inactive"
    machine.sh(f"wardfs mount {DIR}", "ida")
    assert machine.property(UNIT, "ActiveState", "ida") == "active"


def test_a_shell_in_the_folder_sees_nothing_of_a_restart_or_of_the_daemons_death(machine):
    script = f"""cd {DIR}; exec 3>> MEMORY.md; umask 777; exec 4> closed; wardfs restart >&2
    kill -9 $(pgrep -P {machine.property(UNIT, "MainPID", "ida")})
    echo later >&3; echo x >&4; tail -n1 MEMORY.md; stat -c %a:%s closed; rm -f closed"""
    assert machine.sh(script, "ida").split() == ["later", "0:2"]


def test_only_the_wards_that_were_meant_to_return_after_a_reboot(machine):
    said = machine.sh(
        """cd; wardfs protect manual --no-autostart; WARDFS_HOME=~/all wardfs protect homed
        XDG_DATA_HOME="$HOME/my 100% \\"data\\"" wardfs protect apart""",
        "ida",
    )
    assert (said.count("does not return by itself"), said.count("returns at boot")) == (2, 1)
    machine.reboot()
    machine.until(f"grep kept {DIR}/MEMORY.md && test -f ~/apart/SOUL.md", "ida")
    assert machine.sh("grep -c fuse.wardfs /proc/mounts") == "2"


@lengthy
def test_a_ward_with_no_unit_works_as_ever_and_gets_one_from_protect(machine):
    unit = "wardfs@home-ida-manual.service"
    assert machine.findings("~/manual", "ida")["reboot"] == "warning"
    machine.sh(
        "wardfs mount --all; echo more >> ~/manual/MEMORY.md; wardfs protect ~/manual", "ida"
    )
    assert machine.property(unit, "UnitFileState", "ida") == "enabled"
    machine.fails(f"systemctl --user start {unit}", "ida")
    assert "Another daemon" in machine.property(unit, "StatusText", "ida")
    machine.sh("echo still >> ~/manual/MEMORY.md; wardfs unprotect ~/manual", "ida")


@lengthy
def test_a_unit_that_cannot_run_does_not_keep_the_ward_down(machine):
    drop_in = f"~/.config/systemd/user/{UNIT}.d/ward.conf"
    machine.sh(f"wardfs unmount {DIR}; sed -i s,/opt/wardfs/bin,/gone, {drop_in}", "ida")
    machine.sh("systemctl --user daemon-reload", "ida")
    assert "moved or removed" in machine.run(f"wardfs doctor {DIR}", "ida").stdout
    assert "its unit is removed" in machine.sh(f"wardfs mount {DIR} 2>&1", "ida")
    machine.sh(f"grep kept {DIR}/MEMORY.md; wardfs protect {DIR}; test -f {drop_in}", "ida")


def test_unprotect_removes_the_unit_even_from_outside_a_session(machine):
    machine.sh(f"XDG_RUNTIME_DIR= wardfs unprotect {DIR}", "ida")
    machine.sh("XDG_DATA_HOME=$(echo ~/my*) wardfs unprotect ~/apart", "ida")
    assert machine.sh("find ~/.config/systemd -name 'wardfs*'", "ida") == ""
