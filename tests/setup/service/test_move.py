"""`wardfs move`, and a renamed parent, for wards that systemd runs."""

from tests.shared import lengthy
from tests.wards import eventually

pytestmark = lengthy


def test_a_system_ward_takes_its_unit_along_and_returns_at_its_new_path(machine):
    machine.protect("/srv/a/w")
    machine.sh("""cd /opt/wardfs/lib/*/site-packages/wardfs/setup/files
    cp harness@.service /etc/systemd/system
    systemctl enable harness@srv-a-w; echo kept >> /srv/a/w/MEMORY.md""")
    assert "system ward" in machine.fails("wardfs move /srv/a/w /srv/b/w", "agent")
    (harness,) = machine.json("move /srv/a/w /srv/b/w")["to_do"]
    assert ("harness@srv-a-w" in harness, "@srv-b-w.service" in harness) == (True, True)
    machine.sh("test ! -e /srv/a/w; test ! -e /etc/systemd/system/wardfs@srv-a-w.service.d")
    machine.reboot()
    machine.until("grep kept /srv/b/w/MEMORY.md", "agent")
    assert machine.json("-C /srv/b/w status")["level"] == "system"

    machine.sh("mv /srv/b /srv/c")  # to which its daemon answers by mounting in its place again
    machine.until("grep kept /srv/b/w/MEMORY.md")
    assert "wardfs move /srv/b/w /srv/c/w" in machine.fails("wardfs mount /srv/c/w")
    machine.sh("wardfs move /srv/b/w /srv/c/w; rmdir /srv/b; grep kept /srv/c/w/MEMORY.md")


def test_a_users_unit_does_not_make_the_old_path_anew_and_mount_follows(machine):
    old, new = (f"wardfs@home-ida-{name}-w.service" for name in "ab")
    machine.sh("systemctl start user@4202; loginctl enable-linger ida")
    machine.populate("/home/ida/a/w", "ida")
    machine.sh("chown ida: /home/ida/a")
    machine.sh("cd; wardfs protect a/w; mv a b", "ida")
    eventually(lambda: machine.property(old, "ActiveState", "ida") == "failed", 60)
    assert "wardfs move" in machine.property(old, "StatusText", "ida")
    machine.sh("cd; wardfs mount --all; test ! -e a; grep Wren b/w/SOUL.md", "ida")
    assert machine.property(new, "UnitFileState", "ida") == "enabled"
    assert machine.sh("find ~/.config/systemd -name '*ida-a-w*'", "ida") == ""
    pid = machine.json("-C ~/b/w status", "ida")["pid"]
    assert machine.sh(f"ps -o ppid= {pid}") == machine.property(new, "MainPID", "ida")
