"""What `--system` will not set up, and when a system ward is not at the system level."""

import shlex

import pytest

from tests.shared import lengthy
from tests.wards import eventually

DIR, UNIT = "/srv/agent", "wardfs@srv-agent.service"
PACKAGES = "/opt/wardfs/lib/python3*/site-packages"


@pytest.fixture(scope="module")
def machine(machine):
    machine.populate(DIR)
    machine.sh("ssh-keygen -q -t ed25519 -N '' -f ~/key", "agent")
    return machine


@pytest.mark.parametrize(
    ("spoil", "mend", "cause"),
    [
        (f"chmod o+w {PACKAGES}/wardfs/home.py", f"chmod o-w {PACKAGES}/wardfs/home.py", "home.py"),
        pytest.param(
            f"chown agent {PACKAGES}", f"chown root {PACKAGES}", "change the code", marks=lengthy
        ),
        pytest.param(
            "chgrp agent /opt; chmod g+w /opt", "chmod g-w /opt", "by way of /opt.", marks=lengthy
        ),
        pytest.param(
            f"echo /tmp > $(echo {PACKAGES})/a.pth",
            f"rm {PACKAGES}/a.pth",
            "by way of /tmp.",
            marks=lengthy,
        ),
        ("chown agent /var/lib", "chown root /var/lib", "change the vault"),
        ("export WARDFS_KEY=/home/agent/key", "", "can read the key"),
        pytest.param("export WARDFS_KEY=/tmp/new", "", "could replace the key", marks=lengthy),
        pytest.param(
            "set -- --principal /home/agent/key.pub",
            "",
            "can read the key /home/agent/key,",
            marks=lengthy,
        ),
        (f"chown root {DIR}", f"chown agent {DIR}", "belongs to root"),
    ],
)
def test_what_the_familiar_could_change_is_refused_and_nothing_is_made(machine, spoil, mend, cause):
    done = machine.run(f'{spoil}; wardfs protect {DIR} --system "$@"')
    machine.sh(mend)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    machine.sh(f"test -f {DIR}/SOUL.md -a ! -e /var/lib/wardfs -a ! -e /tmp/new; ! id wardfs")


@lengthy
def test_it_needs_root_and_a_name_that_systemd_can_take(machine):
    assert "with sudo" in machine.fails(f"wardfs protect {DIR} --system", "agent")
    assert "too long" in machine.fails(f"wardfs protect /srv/{'é' * 40} --system")


def test_a_ward_whose_code_has_become_changeable_says_so_and_does_not_start(machine):
    machine.sh(f"wardfs protect {DIR} --system; chmod o+w {PACKAGES}/wardfs")
    assert machine.json(f"-C {DIR} status")["level"] == "mount"
    machine.sh(f"systemctl stop {UNIT}")
    assert "could change the code" in machine.fails(f"wardfs mount {DIR}")
    assert machine.property(UNIT, "ActiveState") == "failed"  # and not trying for ever
    machine.sh(f"chmod o-w {PACKAGES}/wardfs")
    assert machine.json(f"mount {DIR}")["level"] == "system"


@pytest.mark.parametrize(
    ("spoil", "mend", "check"),
    [
        ("chown agent /srv", "chown root /srv", "parent"),
        pytest.param("usermod -aG sudo agent", "gpasswd -d agent sudo", "user", marks=lengthy),
        ("echo 'agent ALL= /bin/vi' > /etc/sudoers.d/a", "rm /etc/sudoers.d/a", "user"),
        (
            "chmod 755 /var/lib/wardfs/system/wards{,/*}",
            "systemd-tmpfiles --create wardfs.conf",
            "vault",
        ),
        (f"mount -t tmpfs over {DIR}/memory", f"umount {DIR}/memory", "covered"),
        (
            f"cp -a /home/agent/key* $(mkdir -p /home/agent/.ssh; echo $_)\n"
            f"wardfs -C {DIR} key add /home/agent/key.pub",
            f"wardfs -C {DIR} key remove /home/agent/key.pub",
            "key",
        ),
    ],
)
def test_the_level_is_never_overstated(machine, spoil, mend, check):
    machine.sh(f"mountpoint {DIR} || wardfs protect {DIR} --system; {spoil}")
    found = machine.json("doctor")
    machine.sh(mend)
    assert [each["check"] for each in found["findings"]] == [check]
    assert (found["ok"], found["wards"]) == (False, [{"directory": DIR, "level": "mount"}])


@lengthy
def test_a_movable_parent_is_reported_and_a_moved_ward_returns_to_its_place(machine):
    ward, unit = "/home/agent/a/w", "wardfs@home-agent-a-w.service"
    machine.sh(f"mkdir -p {ward} /run/systemd/system/{unit}.d; chown -R agent /home/agent/a")
    machine.sh(f"printf '[Service]\\nWatchdogSec=4' > /run/systemd/system/{unit}.d/soon.conf")
    found = machine.protect(ward)
    assert (found["level"], "may write in /home/agent," in found["warnings"][0]) == ("mount", True)
    machine.sh(f"cd; mv a b; mkdir -p {ward}; echo forged > {ward}/SOUL.md", "agent")
    machine.until(f"grep Wren {ward}/SOUL.md && ! grep /b/w /proc/mounts")
    reasons = " ".join(str(each["reason"]) for each in machine.json(f"-C {ward} log"))
    assert "moved it to /home/agent/b/w" in reasons
    assert "1 stray file" in reasons

    machine.sh("mkdir /opt/w; touch /opt/w/kept")  # root must not be led to mount over that
    machine.sh("cd; mv a c; ln -s /opt a", "agent")
    eventually(lambda: "is now a symlink" in machine.property(unit, "StatusText"), 60)
    assert machine.sh("ls /opt/w; stat -c %a /opt/w; ! grep /c/w /proc/mounts") == "kept\n755"


@lengthy
def test_a_folders_name_stays_a_name(machine):
    odd = "/srv/.a b-%n$HOME\\\"';é\n[Service]/w"
    assert machine.protect(odd)["level"] == "system"
    name = machine.sh(f"systemd-escape --path --template wardfs@.service {shlex.quote(odd)}")
    assert machine.property(name, "ActiveState") == "active"
    machine.sh(f"wardfs unprotect {shlex.quote(odd)}; test -f {shlex.quote(odd)}/SOUL.md")
