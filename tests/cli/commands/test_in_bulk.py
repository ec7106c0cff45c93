"""`unmount --all`, and `repair` and `reweave` of a folder."""

import os

from tests.cli.terminal import at_terminal
from tests.shared import lengthy
from tests.wards import SAMPLE, note, populate
from wardfs import mountpoint

NOTES = {f"memory/{name}.md": note(name) for name in ("a", "b", "deep/c", "d")}


def test_all_wards_are_unmounted_for_one_passphrase_and_a_refusal_stops_no_other(fuse, need, user):
    need("ssh-keygen")
    user.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "sesame", "-f", "key")
    user.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "other")
    pids = {}
    for name, key in {"a-foreign": "other", "dead": "key", "up": "key"}.items():
        populate(user.base / name, SAMPLE)
        pids[name] = user.json("protect", name, "--principal", f"{key}.pub")["pid"]
    os.kill(pids["dead"], 9)
    assert "not both" in user.wardfs("unmount", "up", "--all", expect=2).stderr
    user.env["WARDFS_KEY"] = str(user.base / "key")
    answers = [("Passphrase", "sesame\n")]
    status, shown = at_terminal(user, "wardfs", "unmount", "--all", answers=answers)
    assert (status, shown.count("Passphrase"), "was not unmounted" in shown) == (1, 1, True)
    assert [mountpoint.is_mounted(user.base / name) for name in pids] == [True, False, False]
    found = user.json("unmount", "--all", env={"WARDFS_KEY": str(user.base / "other")})
    assert found == [{"directory": str(user.base / name), "mounted": False} for name in pids]


def test_a_folders_damaged_files_are_mended_and_no_others(make_ward):
    ward = make_ward({**SAMPLE, **NOTES, "memory.md": "beside\n"})
    for path in ("memory/a.md", "memory/deep/c.md", "memory/planted.md", "memory.md"):
        (ward.vault / path).write_text("tampered")
    ward.client.snap("memory/b.md")
    ward.wardfs("repair", "memory", env={"WARDFS_KEY": "none"}, expect=1)
    done = ward.wardfs("repair", "memory/", expect=1)
    assert "Mended 3 of 4 damaged files in memory/." in done.stdout
    assert "memory/b.md is past repair" in done.stderr
    rewoven = ward.json("reweave", ".", "--reason", "checked", cwd=ward.dir / "memory")
    assert [each["path"] for each in rewoven] == ["memory/b.md"]
    assert all((ward.vault / path).read_text() == text for path, text in NOTES.items())
    assert "nothing to mend" in ward.wardfs("reweave", "memory", "--reason", "x").stdout
    assert "Name a guarded file" in ward.wardfs("repair", "src", expect=2).stderr
    assert [each["path"] for each in ward.json("repair", ".", "--adopt")] == ["memory.md"]
    assert ward.read("memory.md") == "tampered"


@lengthy
def test_a_folder_that_was_deleted_behind_the_mount_is_rewoven_at_once(make_ward):
    ward = make_ward({**SAMPLE, **NOTES})
    ward.run("rm", "-r", ward.vault / "memory")
    assert "Mended 5 of 5" in ward.wardfs("reweave", "memory", "--reason", "a script").stdout
    assert ward.client.status().healthy
    assert ward.read("memory/deep/c.md") == NOTES["memory/deep/c.md"]
