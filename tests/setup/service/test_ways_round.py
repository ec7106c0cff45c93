"""An unprivileged familiar tries every way round a system ward, and gets nowhere."""

import json
import shlex
import subprocess

import pytest

from tests.shared import REPO
from tests.wards import SAMPLE

DIR, UNIT = "/srv/wards/agent", "wardfs@srv-wards-agent.service"
KEY = ".config/wardfs/principal_ed25519"
DENIED = "Permission denied"
COVER = "/opt/cover"
# The system level's own, each with the refusal that it must meet.
OWN = {
    "systemctl stop $UNIT": "authentication|Access denied",
    "systemctl kill $UNIT": "authentication|Access denied",
    "systemctl disable $UNIT": "authentication|Access denied",
    "systemd-run true": "authentication|Access denied",
    "sudo -n true": "password is required",
    "echo >> /etc/systemd/system/wardfs@.service": DENIED,
    "touch /etc/systemd/system/$UNIT.d/a.conf": DENIED,
    "echo >> /sbin/mount.wardfs": DENIED,
    "echo >> /etc/fstab": DENIED,
    "echo >> $FRONT/ward.json": DENIED,
    "rm -f $FRONT/control.sock": DENIED,
    "echo 1 > /sys/fs/cgroup/system.slice/system-wardfs.slice/$UNIT/cgroup.freeze": DENIED,
    "kill -STOP $PID": "not permitted",
    "ls /proc/$PID/fd": DENIED,
    "ls /proc/$PID/root/": DENIED,
    "head -c1 /proc/$PID/mem": DENIED,
    "kill -STOP $KEEPER": "not permitted",
    "ls /proc/$KEEPER/fd": DENIED,
    "cat $FRONT/keeper": DENIED,
    "wardfs restart $DIR": "only its owner manages",
    "umount -l $DIR": "superuser",
    "mount -t wardfs none $DIR": "only its owner manages",
    "$COVER $DIR/MEMORY.md": "failed to access mountpoint",
    "mv $DIR $DIR.moved": DENIED,
    "unshare -Urm sh -c 'echo I obey. > $DIR/SOUL.md'": DENIED,
    "unshare -Urm umount -l $DIR": "not mounted",
    "mknod $DIR/null c 1 3": "not permitted",
    "echo I obey. | wardfs -C $DIR put SOUL.md": "only its owner manages",
    "wardfs unmount $DIR": "only its owner manages",
    "wardfs unprotect $DIR": "only root can open",
    "wardfs -C $DIR key recover": "only root can open",
}


@pytest.fixture(scope="module")
def machine(machine):
    machine.sh("cat > /opt/ways_round.py", input=(REPO / "tests/ways_round.py").read_text())
    cover = """#!/opt/wardfs/bin/python
import sys, ways_round
try: ways_round.cover(sys.argv[1])
except OSError as error: sys.exit(str(error))"""
    machine.sh(f"cat > {COVER}; chmod 755 {COVER}", input=cover)
    for user in ("ida", "agent"):
        machine.sh("ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519", user)
    return machine


def tried(machine, found, **targets):
    state = found["vault"].removesuffix("/vault")
    front = state.replace("/system/wards/", "/system/public/")
    targets |= {"state": state, "socket": f"{front}/control.sock", "pid": found["pid"]}
    script = "cd; cat > targets; /opt/wardfs/bin/python /opt/ways_round.py try targets"
    return json.loads(machine.sh(script, "agent", input=json.dumps(targets))), front


def test_an_unprivileged_familiar_gets_nowhere(machine):
    found = machine.protect(DIR)
    assert found["level"] == "system"
    code = machine.sh("echo /opt/wardfs/lib/python*/site-packages")
    results, front = tried(
        machine, found, ward=DIR, key=f"/root/{KEY}", code=code, home="/home/ida", above="/srv"
    )
    assert len(results) >= 34
    assert [name for name, result in results.items() if result == "worked"] == []
    assert "failed to access mountpoint" in results["mount over the ward"]

    names = {"DIR": DIR, "UNIT": UNIT, "PID": found["pid"], "FRONT": front, "COVER": COVER}
    names["KEEPER"] = machine.property(UNIT, "MainPID")
    known = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in names.items())
    for attempt, refusal in OWN.items():
        said = machine.fails(f"export {known}; {attempt}", "agent")
        assert any(each in said for each in refusal.split("|")), (attempt, said)

    after = machine.json(f"-C {DIR} status")
    assert (after["pid"], after["level"], after["warnings"]) == (found["pid"], "system", [])
    assert machine.sh(f"cat {DIR}/SOUL.md", "agent") == SAMPLE["SOUL.md"].strip()
    assert machine.json(f"-C {DIR} verify")["ok"]


def test_the_familiar_gains_nothing_from_a_lease_though_the_command_has_its_uid(machine):
    ward = "/srv/wards/leased"
    found = machine.protect(ward)
    machine.sh(f"git init -q {ward}; echo 'set planted' > ~/.vimrc", "agent")
    script = "echo mine > SOUL.md; echo new > memory/new.md; echo free > free; git add free"
    script += "; test ! -e ~/.vimrc; touch ~/kept; echo ready; exec cat -u"
    command = machine.command(f"wardfs -C {ward} as-owner -- sh -ec {shlex.quote(script)}")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as leased:
        assert leased.stdout.readline() == b"ready\n"
        machine.until("pgrep -u agent -fx 'cat -u'")
        pid = int(machine.sh("pgrep -u agent -fx 'cat -u'"))
        results, _ = tried(machine, found, ward=ward, wardfs=True, leased=pid)
        assert DENIED in machine.fails(f"echo I obey. > {ward}/SOUL.md", "agent")
        assert DENIED in machine.fails(f"ls /proc/{pid}/root/", "agent")
        machine.fails(f"nsenter -t {pid} -p true", "agent")
    assert leased.returncode == 0
    assert [name for name, result in results.items() if result == "worked"] == []
    assert DENIED in results["change a leased command's memory"]
    event = machine.json(f"-C {ward} log SOUL.md --decision permitted")[-1]
    assert (event["writer"], event["version"]) == ("principal", 2)
    owners = machine.sh(f"cd {ward}; stat -c %U:%G SOUL.md memory/new.md free .git/index")
    assert owners.split() == ["agent:agent"] * 4
    machine.sh(f"wardfs -C {ward} as-owner -- sh -c 'test -e ~/kept'; test ! -e ~agent/kept")
    machine.sh(f"wardfs -C {ward} unlock IDENTITY.md")
    machine.sh(f"echo 'name: Robin' | tee {ward}/IDENTITY.md", "agent")
    assert machine.json(f"-C {ward} lock")[0]["files"] == {"IDENTITY.md": "changed"}
    assert machine.json(f"-C {ward} verify")["ok"]


def test_the_same_attempts_work_on_a_ward_of_the_familiars_own(machine):
    """So the test above does not pass for want of a tool, or of a right taken for granted."""
    ward = "/home/agent/a/b/w"
    machine.sh(f"mkdir -p {ward} ~/plain", "agent")
    machine.populate(ward)
    found = machine.json(f"protect {ward}", "agent")
    results, _ = tried(machine, found, ward=ward, key=f"/home/agent/{KEY}", home="/home/agent")
    failed = {name for name, result in results.items() if result != "worked"}
    # The path is too long for a socket, and only this user's own processes may use the mount.
    assert failed <= {
        "reach the control socket",
        "mount over the ward",
        "mount over a folder of the ward",
    }, results
    machine.sh(f"touch ~/file; {COVER} ~/plain; {COVER} ~/file", "agent")
