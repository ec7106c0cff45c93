"""`mount -t wardfs`, and fstab."""

import pytest

from tests.shared import lengthy
from wardfs import mountpoint

DIR, UNIT = "/srv/agent", "wardfs@srv-agent.service"


@pytest.fixture(scope="module")
def machine(machine):
    machine.protect(DIR, "--system --no-autostart")
    return machine


def test_mount_and_umount_start_and_stop_the_service(machine):
    assert machine.findings() == {"reboot": "warning"}
    assert machine.sh(f"umount {DIR}; ls {DIR}") == mountpoint.NOTE
    machine.sh(f"mount -t wardfs none {DIR}; mount -t wardfs -o nosuid,x-a=b {DIR} {DIR}")
    assert machine.sh(f"grep -c {DIR} /proc/mounts; systemctl is-active {UNIT}") == "1\nactive"
    machine.sh(f"echo more >> {DIR}/MEMORY.md", "agent")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (f"-o ro none {DIR}", 1, "cannot be mounted with ro"),
        ("none /mnt", 32, "/mnt is not the folder of a system ward"),
        (f"none {DIR}/memory", 32, "is not the folder"),
        ("/gone/wards/id /mnt", 32, "No such file"),
    ],
)
def test_what_cannot_be_done_is_refused(machine, arguments, status, cause):
    done = machine.run(f"mount -t wardfs {arguments}")
    assert (done.returncode, cause in done.stderr) == (status, True), done.stderr


def test_fstab_mounts_a_system_ward_and_a_users_at_boot(machine):
    machine.populate("/home/ida/my w", "ida")
    state = machine.json("protect ~/my*", "ida")["vault"].removesuffix("/vault")
    lines = f"none {DIR} wardfs defaults 0 0\n{state} /home/ida/my\\040w wardfs nofail 0 0\n"
    machine.sh("cat > /etc/fstab", input=lines)
    machine.reboot()
    machine.until("echo more >> ~/my*/MEMORY.md", "ida")
    pid = machine.json("-C ~/my* status", "ida")["pid"]
    assert machine.sh(f"ps -o user= {pid}") == "ida"
    assert "reboot" not in machine.findings("~/my*", "ida")
    assert machine.findings() == {}
    machine.sh(f"kill -9 {machine.property(UNIT, 'MainPID')}; mount -a")
    machine.until(f"grep more {DIR}/MEMORY.md", "agent")


@lengthy
def test_fstab_and_an_enabled_unit_do_not_wait_for_each_other(machine):
    machine.sh(f"systemctl enable {UNIT}")
    machine.reboot()
    assert machine.sh(f"grep -c {DIR} /proc/mounts") == "1"
    assert "/etc/fstab" in machine.sh(f"wardfs unprotect {DIR} 2>&1")


@lengthy
def test_the_helper_works_as_it_is_shipped(machine):
    machine.sh(
        """install /opt/wardfs/lib/python*/site-packages/wardfs/setup/files/mount.wardfs /sbin
        mkdir /srv/roots; echo soul > /srv/roots/SOUL.md; wardfs protect /srv/roots
        umount /srv/roots; mount -t wardfs none /srv/roots"""
    )
    keeper = f"$(ps -o ppid= {machine.json('-C /srv/roots status')['pid']})"
    machine.sh(f"kill -9 -- -$(echo {keeper})")
    assert machine.sh("mount -t wardfs none /srv/roots; cat /srv/roots/SOUL.md") == "soul"
