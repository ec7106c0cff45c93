import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.wards import APART, SAMPLE, eventually, populate
from wardfs import home, mountpoint
from wardfs.testing import daemons


def test_every_ward_is_listed_and_mounted_again_whether_it_was_stopped_or_died(fuse, user):
    for name in ("dead", "stopped", "up"):
        populate(user.base / name, SAMPLE)
        user.wardfs("protect", name)
    with user.acting():
        daemons.kill(record := home.find(user.base / "dead"))
        with record.locked():
            pass
    user.wardfs("unmount", "stopped")
    assert [each["mounted"] for each in user.json("list", expect=None)] == [False, False, True]
    user.wardfs("mount", "--all")
    assert [each["mounted"] for each in user.json("status", "--all")] == [True] * 3
    assert (user.base / "dead/SOUL.md").read_text() == SAMPLE["SOUL.md"]
    assert [place for place, _ in mountpoint.mounts()].count(user.base / "dead") == 1


def test_in_the_foreground_the_command_is_the_keeper(ward):
    ward.unmount()
    command = ["wardfs", "-C", ward.dir, "mount", "--foreground"]
    with subprocess.Popen(command, env=ward.env, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            eventually(lambda: mountpoint.is_mounted(ward.dir))
            assert (ward.client.status().mounted, ward.record.keeper()) == (True, daemon.pid)
        finally:
            daemon.terminate()
        assert "SIGTERM" in daemon.communicate(timeout=30)[1]
    assert (daemon.returncode, os.listdir(ward.dir)) == (0, [mountpoint.NOTE])


def test_a_ward_for_another_key_obeys_only_that_key(fuse, need, user):
    need("ssh-keygen")
    user.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "theirs")
    populate(user.base / "familiar", SAMPLE)
    assert (
        ".pub file" in user.wardfs("protect", "familiar", "--principal", "theirs", expect=2).stderr
    )
    user.wardfs("protect", "familiar", "--principal", "theirs.pub")
    user.wardfs("unprotect", "familiar", expect=1)
    user.wardfs("unprotect", "familiar", env={"WARDFS_KEY": str(user.base / "theirs")})


# The namespaces, and so the device node, the disk and the daemon, end with the script. The one
# capability lets the user load a Python that lies in root's home.
AS_NOBODY = """
mount -t tmpfs scratch /mnt && mknod -m 666 /mnt/fuse c 10 229 && mount --bind /mnt/fuse /dev/fuse
install -d -o 65534 -g 65534 /mnt/home && cd /mnt/home
HOME=/mnt/home WARDFS_HOME= TMPDIR=/mnt/home setpriv --reuid 65534 --regid 65534 --clear-groups \
    --inh-caps +dac_read_search --ambient-caps +dac_read_search bash -euxc "$1"
"""
DAY = """
mkdir -p w/memory w/locked && echo soul > w/SOUL.md && echo one > w/MEMORY.md
echo note > w/memory/a.md && touch w/locked/file
chmod 400 w/SOUL.md && chmod 500 w/locked w/memory
wardfs protect w >&2
test -f .config/wardfs/principal_ed25519 -a -d .local/share/wardfs/wards
chmod 600 w/SOUL.md || echo refused
echo two >> w/MEMORY.md
echo more >> w/memory/a.md
echo new | wardfs -C w put SOUL.md >&2
echo second | wardfs -C w put memory/b.md >&2
wardfs -C w verify >&2
wardfs unmount w >&2
touch w/stray || echo sealed
wardfs mount w >&2
wardfs unprotect w >&2
cat w/SOUL.md w/MEMORY.md w/memory/*; stat -c %a w/SOUL.md w/locked w/memory
"""


def test_a_user_who_is_not_root_can_do_it_all(fuse, user):
    if os.geteuid():
        pytest.skip("every other test here has shown it")
    done = user.run(*APART, "sh", "-ec", AS_NOBODY, "sh", DAY)
    said = "refused sealed new one two note more second 400 500 500"
    assert (done.returncode, " ".join(done.stdout.split())) == (0, said), done.stderr


@pytest.mark.parametrize("inside", [".", "memory"])
def test_commands_work_from_a_shell_that_is_left_in_the_old_mount(fuse, user, inside):
    populate(user.base / "w", SAMPLE)
    script = f"""wardfs protect w; cd w/{inside}; wardfs unmount; wardfs --help; wardfs mount
    cd "$PWD"; ls; wardfs unprotect; wardfs list"""
    done = user.run("bash", "-ec", script)
    assert (done.returncode, done.stderr.count("still in the old folder")) == (0, 2), done.stderr


def test_a_mistyped_folder_does_not_stop_the_ward_that_the_shell_is_in(ward):
    for command in ("unmount", "unprotect"):
        assert "is not a ward" in ward.wardfs(command, "mistyped", expect=2).stderr
    assert ward.client.status().mounted


@pytest.mark.parametrize("reader", ["| true", ">&-", "2>&1 | true"])
def test_protect_finishes_though_nobody_reads_what_it_prints(fuse, user, reader):
    populate(user.base / "w", SAMPLE)
    done = user.shell(f"set -o pipefail; wardfs protect w {reader}")
    assert (done.returncode, (user.base / "w").is_mount()) == (0, True), done.stderr


def test_a_copy_of_the_state_folder_is_never_taken_for_the_ward_but_a_recovered_one_is(ward):
    def copy(state, name):
        assert ward.run("cp", "-a", state, state.with_name(name)).returncode == 0

    def listed():
        return [Path(each["vault"]).parent for each in ward.json("list", expect=None)]

    ward.wardfs("backup", ward.base / "backup")
    ward.wardfs("recover", ward.base / "backup", ward.base / "second")
    ward.wardfs("unmount", ward.base / "second")
    ward.unmount()
    first, second = ward.record.state, next(ward.record.state.parent.glob(f"{ward.record.id}-*"))
    for state, name in itertools.product((first, second), ("0-{}", "{}.bak")):
        copy(state, name.format(state.name))
    copy(first, dated := f"{first.name}-20260302")
    ward.mount()
    ward.wardfs("mount", ward.base / "second")
    assert listed() == [first, second]
    assert "daemon runs" in ward.wardfs("key", "recover", expect=1).stderr
    shutil.rmtree(first.with_name(dated))

    ward.unmount()
    said = ward.record.file.read_bytes()
    ward.record.file.write_text("{")
    assert f"{ward.record.file} is damaged" in ward.wardfs("mount", expect=None).stderr
    assert ward.json("-C", ward.base / "second", "status")["mounted"]
    ward.record.file.write_bytes(said)
    ward.mount()


@pytest.mark.parametrize("wrong", [None, 5, []])
def test_a_record_whose_id_is_no_text_is_damaged(user, wrong):
    said = {"format": 1, "id": wrong, "directory": str(user.base / "w"), "phase": "protected"}
    populate(user.home / "wards/a", {"ward.json": json.dumps(said)})
    assert "ward.json is damaged" in user.wardfs("list", expect=None).stderr
