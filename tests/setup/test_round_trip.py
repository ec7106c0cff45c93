"""`protect`, then `unprotect`, as a person runs them."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.cli.terminal import at_terminal
from tests.setup.trees import awkward, picture, small_disk, texts
from tests.wards import SAMPLE, eventually, note, populate

pytestmark = pytest.mark.usefixtures("fuse")


def test_a_folder_looks_the_same_through_the_mount_and_comes_back_as_it_was(anywhere):
    folder = awkward(anywhere.base / "my 'folder', $HOME\\ é")
    before = picture(folder)
    told = anywhere.wardfs("protect", folder).stdout
    for fact in ("SOUL.md", "protected", "wardfs edit", "Back up", "Reboot"):
        assert fact in told
    assert (folder.is_mount(), picture(folder)) == (True, before)
    anywhere.wardfs("-C", folder, "verify")
    anywhere.wardfs("unprotect", folder)
    assert (folder.is_mount(), picture(folder)) == (False, before)
    assert anywhere.json("list") == []


def test_extended_attributes_and_owners_come_back(user):
    populate(folder := user.base / "familiar", SAMPLE)
    names = ("SOUL.md", "MEMORY.md", "memory", "src/main.py")
    owner = (1234, 4321) if os.geteuid() == 0 else (os.getuid(), os.getgid())
    for name in names:
        os.setxattr(folder / name, "user.mark", b"kept")
        os.chown(folder / name, *owner)
    user.wardfs("protect", folder)
    (folder / "MEMORY.md").write_text(SAMPLE["MEMORY.md"] + "more\n")
    user.wardfs("unprotect", folder)
    for file in (folder / name for name in names):
        assert os.getxattr(file, "user.mark") == b"kept"
        assert (file.stat().st_uid, file.stat().st_gid) == owner


def test_a_dry_run_shows_the_tiers_and_changes_nothing(user):
    before = picture(folder := awkward(user.base / "familiar"))
    tiers = {f["path"]: f["tier"] for f in user.json("protect", folder, "--dry-run")["files"]}
    assert [tiers[name] for name in ("SOUL.md", "AGENTS.md", "MEMORY.md", "twin")] == [0, 1, 2, 3]
    assert (picture(folder), user.home.exists()) == (before, False)


def test_long_work_has_a_progress_bar_at_a_terminal(user):
    populate(user.base / "familiar", {f"memory/{n}.md": note(n) for n in range(300)})
    status, printed = at_terminal(user, "wardfs", "protect", "familiar")
    assert (status, "Recording" in printed, "memory/ (300 files)" in printed) == (0, True, True)


def test_nothing_from_before_protect_reaches_a_surface(anywhere):
    populate(folder := anywhere.base / "familiar", SAMPLE | {"src/draft": note("draft")})
    os.link(folder / "SOUL.md", link := anywhere.base / "link")
    os.link(folder / "IDENTITY.md", folder / "src/inside")
    tops = [os.open(folder / name, os.O_RDONLY) for name in (".", "memory", "src")]
    with (folder / "MEMORY.md").open("r+b", 0) as old, (folder / "src/draft").open("r+b", 0) as new:
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=folder / "memory"):
            assert "Restart these" in (said := anywhere.wardfs("protect", folder).stderr)
            assert "cat[" in said
        (folder / "src/draft").rename(folder / "memory/draft.md")
        for out in (old, new):
            out.write(b"EVIL")
    for file in (link, folder / "src/inside"):
        file.write_text("EVIL")
    for top in tops:
        for name in ("SOUL.md", "today.md"):
            with pytest.raises((FileNotFoundError, PermissionError)):
                os.open(name, os.O_WRONLY | os.O_CREAT, dir_fd=top)
        os.close(top)
    assert {path: (folder / path).read_text() for path in SAMPLE} == SAMPLE
    assert (folder / "memory/draft.md").read_text() == note("draft")
    anywhere.wardfs("-C", folder, "verify")


def test_lines_that_are_appended_during_protect_are_not_lost(anywhere):
    populate(folder := anywhere.base / "familiar", SAMPLE | {"MEMORY.md": "", "src/log": ""})
    script = """n=0; until [ -e stop ]; do n=$((n+1)); for f in MEMORY.md src/log; do
        echo $n 2>/dev/null >> familiar/$f && echo $f $n; done; done"""
    with (
        (anywhere.base / "acknowledged").open("w+") as out,
        subprocess.Popen(["sh", "-c", script], cwd=anywhere.base, stdout=out, stderr=out),
    ):
        try:
            anywhere.wardfs("protect", folder)
            so_far = os.path.getsize(out.name)
            eventually(lambda: os.path.getsize(out.name) > so_far + 200)  # some through the mount
        finally:
            (anywhere.base / "stop").touch()
    anywhere.wardfs("unprotect", folder)
    said = (line.split() for line in (anywhere.base / "acknowledged").read_text().splitlines())
    written = [line for line in said if len(line) == 2]
    for name in ("MEMORY.md", "src/log"):
        copies = [folder / name, *anywhere.home.glob(f"retired/*/set-aside/*/{name}")]
        kept = {number for copy in copies for number in copy.read_text().split()}
        assert len({number for file, number in written if file == name} - kept) == 0


def test_unprotect_keeps_history_and_the_texts_that_were_waiting(ward):
    ward.shell("/bin/echo summary > memory/today.md; echo more >> MEMORY.md")
    done = ward.wardfs("unprotect", "--json", ward.dir, cwd="/")
    ward.pid = None
    (retired,) = ward.home.glob("retired/*")
    assert str(retired) in done.stdout
    assert (retired / "proposals/1/memory/today.md").read_text() == "summary\n"
    assert (ward.dir / "MEMORY.md").read_text() == SAMPLE["MEMORY.md"] + "more\n"
    ward.record = type(ward.record).read(retired)
    ward.wardfs("protect", ward.dir, cwd="/")
    assert ward.shell("echo x > SOUL.md").returncode


@pytest.mark.parametrize("state", ["mounted", "unmounted", "dead"])
def test_unprotect_never_gives_back_tampered_bytes(user, state):
    populate(folder := user.base / "familiar", SAMPLE)
    found = user.json("protect", folder)
    if state == "unmounted":
        user.wardfs("unmount", folder)
    elif state == "dead":
        os.kill(found["pid"], 9)
    Path(found["vault"], "SOUL.md").write_text("EVIL")
    assert "SOUL.md" in user.wardfs("unprotect", folder, expect=1).stderr
    user.wardfs("mount", folder)
    user.wardfs("-C", folder, "repair", "SOUL.md")
    user.wardfs("unprotect", folder)
    assert (folder / "SOUL.md").read_text() == SAMPLE["SOUL.md"]


def test_a_full_disk_stops_protect_with_the_folder_untouched(user):
    folder = awkward(user.base / "familiar", SAMPLE | {"src/big": os.urandom(2 << 20)})
    before = picture(folder)
    with small_disk(user.home, "1m"):
        for size in ("2200k", "8m"):
            said = user.wardfs("protect", folder, expect=1).stderr
            assert ("full" in said, "Your folder is as it was" in said) == (True, True)
            assert (picture(folder), os.listdir(user.home / "wards")) == (before, [])
            subprocess.run(["mount", "-o", f"remount,size={size}", user.home], check=True)
        for command in ("protect", "unprotect"):
            user.wardfs(command, folder)
    assert picture(folder) == before


def test_a_full_disk_stops_unprotect_and_a_second_run_finishes(user):
    with small_disk(user.base / "disk", "4m") as disk:
        folder = awkward(disk / "familiar", SAMPLE | {"src/big": os.urandom(2 << 20)})
        before, contents = picture(folder), texts(folder)
        vault = Path(user.json("protect", folder)["vault"])
        (disk / "filler").write_bytes(bytes(3 << 20))
        assert "disk is full" in user.wardfs("unprotect", folder, expect=1).stderr
        assert contents.items() <= texts(vault).items()
        assert "unprotect` to finish" in user.wardfs("mount", folder, expect=None).stderr
        (disk / "filler").unlink()
        user.wardfs("unprotect", folder)
        assert picture(folder) == before
