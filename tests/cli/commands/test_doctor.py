"""What `doctor` finds on an ordinary ward. For a system ward, see tests/setup/service."""

import json
import os
import signal

import pytest

from tests.shared import lengthy, unavailable
from wardfs import home, mountpoint
from wardfs.cli.commands import doctor
from wardfs.client import connection

LIMITS = dict.fromkeys(("key", "parent", "reboot"), "warning")


def faults(ward, **options):
    found = ward.json("doctor", expect=None, cwd=ward.base, **options)
    told = {
        n["check"]: f"{n['problem']} {n['fix']}"
        for n in found["findings"]
        if n["severity"] == "fault"
    }
    assert found["ok"] == (not told)
    return told


def test_a_sound_ward_has_only_the_limits_of_its_level(need, ward):
    need("ssh-keygen")
    found = ward.json("doctor")
    assert {each["check"]: each["severity"] for each in found["findings"]} == LIMITS
    assert found["wards"] == [{"directory": str(ward.dir), "level": "mount"}]
    ward.run("ssh-keygen", "-p", "-a1", "-N", "secret", "-f", ward.home / "principal_ed25519")
    said = ward.wardfs("doctor").stdout
    assert ("level    mount:" in said, "can read the key" in said) == (True, False)
    (ward.home / "principal_ed25519").chmod(0o644)
    assert "chmod 600" in ward.wardfs("doctor", expect=1).stdout


def test_a_dead_mount_and_stray_files_are_found_mounted_or_not(ward):
    ward.kill()
    assert f"`wardfs -C {ward.dir} mount`" in faults(ward)["dead"]
    mountpoint.detach_dead(ward.dir)
    mountpoint.open_up(ward.dir)
    (ward.dir / "stray\x1b.md").touch()
    assert list(faults(ward)) == ["unmounted", "strays"]
    ward.expected_errors = ["stray"]
    ward.mount()
    assert r"stray\x1b.md" in faults(ward)["strays"]


def test_a_hung_daemon_is_named_and_does_not_hang_the_doctor(ward, monkeypatch):
    monkeypatch.setattr(connection, "_GREETING_WITHIN", 1)
    os.kill(ward.pid, signal.SIGSTOP)
    try:
        with ward.acting():
            note = doctor.of_ward(ward.record).notes[0]
    finally:
        os.kill(ward.pid, signal.SIGCONT)
    assert (note.check, f"kill -9 {ward.pid}" in note.fix) == ("hung", True)


@lengthy
def test_damage_and_an_interrupted_move_and_a_broken_record_are_found(ward):
    ward.is_damaged = True
    (ward.vault / "SOUL.md").write_text("forged")
    assert "SOUL.md" in faults(ward)["damage"]
    ward.unmount()
    ward.record.enter(home.Phase.RESTORING)
    assert "unprotect` to finish" in faults(ward)["interrupted"]
    ward.record.file.write_text("{")
    assert list(faults(ward)) == ["record"]
    ward.record.enter(home.Phase.PROTECTED)


@pytest.mark.parametrize(
    ("device", "cause"),
    [("", "there is no /dev/fuse"), ("mknod -m 0 /dev/fuse c 10 229;", "may not open /dev/fuse")],
)
def test_a_missing_or_closed_device_is_found_with_no_ward(user, device, cause):
    if os.geteuid():
        unavailable("this needs root, for a /dev of its own")
    script = f"""mount -t tmpfs none /dev; mknod /dev/null c 1 3; {device}
    setpriv --bounding-set -dac_override,-dac_read_search wardfs doctor --json"""
    done = user.run("unshare", "--mount", "sh", "-ec", script)
    (found,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, found["check"], cause in found["problem"]) == (1, "fuse", True)
    assert "Run `sudo " in found["fix"]
