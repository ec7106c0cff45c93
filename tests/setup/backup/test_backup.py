"""A backup is the ward at one instant, and comes back whole."""

import os
import re
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from tests.setup.backup.luggage import backed_up, gate_of, own_key, protected, quietly, refused
from tests.setup.test_mounting import AS_NOBODY
from tests.setup.trees import awkward, picture, small_disk
from tests.shared import REPO
from tests.wards import APART, SAMPLE, eventually, note
from wardfs import disk, home
from wardfs.cli.commands import backup
from wardfs.cli.session import Session
from wardfs.errors import BadInput, DiskFull, Refused
from wardfs.gate.change import Append, Change, Write, Writer
from wardfs.gate.file_calls import FileCalls
from wardfs.setup import unprotect
from wardfs.setup.backup import create, packing, recover
from wardfs.store.snapshot import Snapshot

# Each number goes to the first file before the second, so any instant has them at most one apart.
WRITER = """
import itertools
for n in itertools.count():
    for name in ("MEMORY.md", "memory/today.md"):
        with open(name, "a") as out:
            out.write(f"line{n}\\n")
"""


def test_a_live_ward_comes_back_whole_beside_itself(ward):
    ward.shell("echo rule >> AGENTS.md; ln -s src/main.py link; chmod 751 src/main.py")
    ward.client.snap("IDENTITY.md")
    ward.is_damaged = True
    with subprocess.Popen([sys.executable, "-c", WRITER], cwd=ward.dir) as writer:
        try:
            eventually(lambda: "line5" in ward.read("MEMORY.md"))
            ward.wardfs("-C", ward.dir, "backup", "b.tar", cwd=ward.base)
            assert writer.poll() is None
        finally:
            writer.kill()
    assert stat.S_IMODE((ward.base / "b.tar").stat().st_mode) == 0o600
    told = ward.wardfs("recover", "b.tar", "new/place", cwd=ward.base)
    assert f"The same ward is at {ward.dir}" in told.stderr
    assert "key recover" not in told.stderr
    place = ward.base / "new/place"
    first, second = ((place / name).read_text() for name in ("MEMORY.md", "memory/today.md"))
    assert first.count("line") - second.count("line") in (0, 1)
    assert "line5" in first
    assert ward.read("MEMORY.md").startswith(first)
    assert picture(place / "src") == picture(ward.dir / "src")
    assert os.readlink(place / "link") == "src/main.py"
    with ward.acting():
        copy = Session(home.find(place))
        events, originals = copy.log(), ward.client.log()
        assert [each.event for each in events[-2:]] == ["recover", "mount"]
        assert events[:-2] == originals[: len(events) - 2]
        assert [each.writer for each in events if each.event == "backup"] == ["principal"]
        assert copy.read("MEMORY.md", 1).decode() == SAMPLE["MEMORY.md"]
        assert copy.verify().problems == ward.client.verify().problems
        copy.approve(copy.proposal("AGENTS.md"))
    assert (place / "AGENTS.md").read_text() == SAMPLE["AGENTS.md"] + "rule\n"
    assert ward.read("AGENTS.md") == SAMPLE["AGENTS.md"]
    assert "Read-only" in ward.shell("echo x >> IDENTITY.md", cwd=place).stderr


ELSEWHERE = """
cp "{0}/b.tar" . && cp "{0}/state/principal_ed25519" old-key
wardfs recover b.tar w 2>told >&2 && grep -c 'key recover' told
find w ! -user 65534 | wc -l
echo more >> w/MEMORY.md && echo free >> w/src/main.py && tail -n1 w/MEMORY.md
wardfs -C w approve 1 >&2 || echo refused
WARDFS_KEY=old-key wardfs -C w approve 1 >&2
cat w/skills/new.md && stat -c %u w/skills/new.md
wardfs -C w verify >&2
touch w/src/secret && chmod 0 w/src/secret
WARDFS_KEY=old-key wardfs -C w backup again.tar >&2 || echo lacking
tar -tf again.tar | grep -c vault/src/.
"""


def test_another_user_recovers_it_and_it_obeys_only_the_old_key(ward):
    if os.geteuid():
        pytest.skip("only root can become another user")
    ward.shell("echo new > skills/new.md")
    ward.wardfs("backup", ward.base / "b.tar")
    script = ELSEWHERE.format(ward.base)
    done = ward.run(*APART, "sh", "-ec", AS_NOBODY, "sh", script, cwd=ward.base)
    said = "1 0 more refused new 65534 lacking 1"
    assert (done.returncode, " ".join(done.stdout.split())) == (0, said), done.stderr


def brought_back(user, name="again"):
    return recover.recover(user.base / "b.tar", user.base / name, quietly)


def test_an_awkward_folder_keeps_its_modes_times_links_and_names(unmounted, capsys):
    folder = awkward(unmounted.base / "familiar")
    os.setxattr(folder / "src/main.py", "user.a=b", b"\xff\0")
    os.setxattr(folder / "MEMORY.md", "user.tag", b"kept")
    os.utime(folder / "empty", ns=(0, -1_500_000_001))
    record = protected(folder, {})
    with socket.socket(socket.AF_UNIX) as listener, disk.opened_folder(record.vault) as top:
        listener.bind(f"/proc/self/fd/{top}/agent.sock")
    said = backed_up(record, unmounted.base / "b.tar", capsys)
    assert said["left_out"] == {"agent.sock": "it is a socket or a device"}
    done = brought_back(unmounted)
    assert sorted(done.set_id) == ["src/locked/\udcff\n.bin", "twin"]
    (record.vault / "twin").chmod(0o750)
    expected = picture(record.vault)
    del expected["agent.sock"]
    assert picture(done.record.vault) == expected
    assert os.getxattr(done.record.vault / "src/main.py", "user.a=b") == b"\xff\0"
    assert os.getxattr(done.record.vault / "MEMORY.md", "user.tag") == b"kept"


def test_tar_alone_gets_the_files_out(unmounted, capsys, need):
    need("tar")
    record = protected(unmounted.base / "familiar")
    backed_up(record, unmounted.base / "b.tar", capsys)
    assert unmounted.run("tar", "-xf", "b.tar").returncode == 0
    assert picture(unmounted.base / "vault") == picture(record.vault)


def test_a_damaged_ward_comes_back_with_its_damage_and_can_be_mended(unmounted, capsys):
    record = protected(unmounted.base / "familiar")
    with gate_of(record) as gate:
        gate.submit(Change((Write("BOOTSTRAP.md", b"second"),), Writer()))
        first = gate.store.history.version("BOOTSTRAP.md", 1).content
        gate.store.db.rows("UPDATE contents SET data = x'00' WHERE id = ?", first)
    (record.vault / "AGENTS.md").write_text("evidence")
    (record.vault / "IDENTITY.md").unlink()
    (record.vault / "memory/planted.md").write_text("planted")
    (record.state / "set-aside").mkdir()
    (record.state / "set-aside/only-copy").write_text("kept")
    problems = backed_up(record, unmounted.base / "b.tar", capsys)["problems"]
    assert len(problems) == 4
    again = brought_back(unmounted).record
    assert Session(again).verify().problems == problems
    assert Session(again).read("AGENTS.md").decode() == SAMPLE["AGENTS.md"]
    assert picture(again.vault) == picture(record.vault)
    assert (again.state / "set-aside/only-copy").read_text() == "kept"


def test_what_changes_during_the_copy_is_caught_up_with(unmounted, monkeypatch):
    files = {**SAMPLE, "a/db": "old", "a/journal": "old", "z/moved": "moved"}
    record = protected(unmounted.base / "familiar", files)
    take = Snapshot.take

    def free_files():
        (record.vault / "a/db").write_text("newer")
        (record.vault / "a/journal").unlink()
        (record.vault / "z").rename(record.vault / "b")

    def guarded_files():
        with gate_of(record) as gate:
            gate.submit(Change((Append("MEMORY.md", b"late\n"),), Writer()))
            gate.submit(Change((Write("memory/new/n.md", b"new\n"),), Writer()))

    def meanwhile(snapshot):
        steps.pop(0)()
        return take(snapshot)

    steps = [free_files, guarded_files]
    monkeypatch.setattr(Snapshot, "take", meanwhile)
    made = create.write(record, unmounted.base / "b.tar", own_key(), [], quietly)
    assert (made.restless, steps) == ([], [])
    again = brought_back(unmounted).record
    assert (again.vault / "MEMORY.md").read_text().endswith("late\n")
    assert files_of(again) == files_of(record)


def test_a_guarded_file_that_is_deleted_at_the_last_moment_stays_deleted(unmounted, monkeypatch):
    record, take = protected(unmounted.base / "familiar"), Snapshot.take

    def meanwhile(snapshot):
        with gate_of(record) as gate:
            FileCalls(gate.store, gate).unlink(Writer(), "BOOTSTRAP.md")
        return take(snapshot)

    monkeypatch.setattr(create, "_ROUNDS", 1)
    monkeypatch.setattr(Snapshot, "take", meanwhile)
    create.write(record, unmounted.base / "b.tar", own_key(), [], quietly)
    assert files_of(brought_back(unmounted).record) == files_of(record)


def files_of(record):
    return {name: facts for name, facts in picture(record.vault).items() if facts[-1] is not False}


def test_a_file_that_never_stands_still_is_named(unmounted, monkeypatch):
    record = protected(unmounted.base / "familiar", {**SAMPLE, "busy.log": note("log", 900)})
    busy, chunks = record.vault / "busy.log", packing.archive.chunks

    def shrinking(source, length):
        if os.fstat(source.fileno()).st_ino == busy.stat().st_ino:
            os.truncate(busy, length - 700)
        return chunks(source, length)

    with monkeypatch.context() as patch:
        patch.setattr(packing.archive, "chunks", shrinking)
        made = create.write(record, unmounted.base / "b.tar", own_key(), [], quietly)
    assert made.restless == ["busy.log"]
    assert (brought_back(unmounted).record.vault / "busy.log").read_bytes() == busy.read_bytes()


def test_a_link_that_takes_a_files_place_is_not_followed(unmounted, monkeypatch):
    record = protected(unmounted.base / "familiar")
    (unmounted.base / "outside").mkdir()
    (unmounted.base / "outside/main.py").write_text("not the ward's")
    catch_up = packing.Packer.catch_up

    def swapping(packer, *arguments):
        (record.vault / "src").rename(record.vault / "away")
        (record.vault / "src").symlink_to(unmounted.base / "outside")
        catch_up(packer, *arguments)

    monkeypatch.setattr(create, "_ROUNDS", 1)
    monkeypatch.setattr(packing.Packer, "catch_up", swapping)
    made = create.write(record, unmounted.base / "b.tar", own_key(), [], quietly)
    assert "src/main.py" in made.restless
    assert b"not the ward's" not in (unmounted.base / "b.tar").read_bytes()


def test_a_file_that_is_planted_during_the_copy_comes_back_frayed(unmounted):
    record = protected(unmounted.base / "familiar")
    (record.vault / "memory/planted.md").write_text("planted")
    create.write(record, unmounted.base / "b.tar", own_key(), [], quietly)
    surfaces = Session(brought_back(unmounted).record).status().surfaces
    assert [each.path for each in surfaces if each.tension != "Holds"] == ["memory/planted.md"]


def test_a_veto_window_does_not_run_out_by_the_move(unmounted, capsys):
    record = protected(unmounted.base / "familiar")
    with closing(sqlite3.connect(record.state / "store.db")) as sql, sql:
        sql.execute("INSERT INTO windows VALUES (1, 1, 'auto', 600, 'this boot', 5)")
    backed_up(record, unmounted.base / "b.tar", capsys)
    with closing(sqlite3.connect(brought_back(unmounted).record.state / "store.db")) as sql:
        assert sql.execute("SELECT seconds_left, boot FROM windows").fetchall() == [(600, "")]


def test_root_keeps_owners_unless_the_folder_is_someone_elses(unmounted, capsys):
    if os.geteuid():
        pytest.skip("only root can give files away")
    record = protected(unmounted.base / "familiar")
    os.chown(record.vault / "src/main.py", 1234, 1234)
    backed_up(record, unmounted.base / "b.tar", capsys)
    assert picture(brought_back(unmounted).record.vault) == picture(record.vault)
    (unmounted.base / "theirs").mkdir()
    os.chown(unmounted.base / "theirs", 4321, 4321)
    theirs = brought_back(unmounted, "theirs").record
    assert {facts[1:3] for facts in picture(theirs.vault).values()} == {(4321, 4321)}


def test_a_ward_and_its_copy_can_both_be_given_back(unmounted, capsys):
    record = protected(unmounted.base / "familiar")
    backed_up(record, unmounted.base / "b.tar", capsys)
    for each in (record, brought_back(unmounted).record):
        unprotect.give_back(each, quietly)
    unprotect.give_back(brought_back(unmounted, "third").record, quietly)
    assert picture(unmounted.base / "again") == picture(unmounted.base / "familiar")
    assert len(os.listdir(unmounted.home / "retired")) == 3


@pytest.mark.parametrize("command", [backup.write_backup, backup.write_export])
def test_a_bad_file_name_or_a_missing_key_makes_no_file(unmounted, command):
    record = protected(unmounted.base / "familiar")
    (unmounted.base / "taken").write_text("mine")
    (unmounted.base / "link").symlink_to("nowhere")
    before = Session(record).log()
    for name, cause in {
        "taken": "there already",
        "link": "there already",
        "home": "is a folder",
        "no/such": "no folder",
        "familiar/MEMORY.md": "in the ward|guarded file|may not write",
        record.vault / "x": "own files",
    }.items():
        with refused(unmounted, cause, BadInput):
            command(record, unmounted.base / name, as_json=True)
    assert Session(record).log() == before
    home.key_file().unlink()
    with refused(unmounted, "not signed", Refused):
        command(record, unmounted.base / "out", as_json=True)
    assert Session(record).log()[-1].decision == "refused"


def test_a_full_disk_leaves_no_file_and_no_ward(unmounted, capsys, monkeypatch):
    record = protected(unmounted.base / "familiar", {**SAMPLE, "skills/big.md": "x" * 300_000})
    backed_up(record, unmounted.base / "b.tar", capsys)
    with small_disk(unmounted.base / "small", "256k") as disk:
        for command in (backup.write_backup, backup.write_export):
            with refused(unmounted, "full", DiskFull):
                command(record, disk / "out", as_json=True)
    monkeypatch.setenv("WARDFS_HOME", str(disk))
    for room, cause in {"256k": "needs about", "640k": "is full"}.items():
        with small_disk(disk, room):
            (disk / "wards").mkdir()
            with refused(unmounted, cause, DiskFull):
                brought_back(unmounted)


def test_the_manuals_example_runs(ward):
    (ward.base / "workspace").symlink_to(ward.dir)
    lines = re.findall(r"^\$ (.*)", (REPO / "docs/how-to/back-up-or-move.md").read_text(), re.M)
    done = ward.run("bash", "-ec", "\n".join(lines), cwd=ward.base)
    assert done.returncode == 0, done.stderr
    for name in ("restored", "twin"):
        assert (ward.base / name / "SOUL.md").read_text() == SAMPLE["SOUL.md"]
