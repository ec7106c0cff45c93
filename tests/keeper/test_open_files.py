"""What a program has open, or has read, goes on under the next daemon."""

import errno
import fcntl
import mmap
import os
import sqlite3
from contextlib import closing

import pytest
from inotify_simple import INotify, flags

from tests.fs.spots import GROWN, OLD, OTHER, Spots, fails_with, opened
from tests.keeper.daemons import crash, restart
from tests.wards import eventually


@pytest.fixture(scope="module")
def spots(make_shared_ward):
    return Spots(make_shared_ward, 20)


def test_folders_descriptors_locks_mappings_and_watchers_go_on(spots, change):
    kept, free, ward = spots("kept"), spots("free"), spots.ward
    with (
        opened(kept.dir, os.O_PATH) as folder,
        opened(kept.file, os.O_WRONLY | os.O_APPEND) as log,
        opened(free.file, os.O_RDWR) as plain,
        mmap.mmap(plain, 0) as mapped,
        closing(sqlite3.connect(free.dir / "a.db", isolation_level=None)) as db,
        INotify() as watcher,
    ):
        watcher.add_watch(kept.dir, flags.CREATE)
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        fcntl.flock(log, fcntl.LOCK_EX)
        os.write(log, b"one\n")
        number = os.stat(kept.file).st_ino
        change(ward)
        os.write(log, b"two\n")
        mapped[:1] = b"#"
        mapped.flush()
        db.execute("INSERT INTO t VALUES (2)")
        assert db.execute("SELECT sum(n) FROM t").fetchone() == (3,)
        assert kept.shell("flock -n note.md true").returncode == 1
        assert os.stat("note.md", dir_fd=folder).st_ino == number
        ward.client.put(f"{kept.folder}/new.md", b"new")
        assert [event.name for event in watcher.read(timeout=0)] == ["new.md"]
    assert kept.files() == {"note.md": OLD + "one\ntwo\n", "new.md": "new"}
    assert (ward.vault / free.path).read_text() == "#" + OLD[1:]


def test_a_reader_ends_the_version_that_it_began_and_a_follower_sees_appends(spots, change):
    replaced, grown = spots("logged"), spots("logged")
    with opened(replaced.file, os.O_RDONLY) as a, opened(grown.file, os.O_RDONLY) as b:
        starts = os.read(a, 10), os.read(b, 10)
        replaced.file.write_text(OTHER)
        assert grown.shell("/bin/echo one >> note.md").returncode == 0
        change(spots.ward)
        assert grown.shell("/bin/echo two >> note.md").returncode == 0
        assert (starts[0] + os.read(a, 9999)).decode() == OLD
        assert (starts[1] + os.read(b, 9999)).decode() == OLD + "one\ntwo\n"


@pytest.mark.parametrize("tier", ["free", "logged"])
def test_a_file_that_is_deleted_while_open_lives_on(spots, change, tier):
    spot = spots(tier)
    with opened(spot.file, os.O_RDONLY) as file:
        spot.file.unlink()
        change(spots.ward)
        assert (os.fstat(file).st_size, os.read(file, 9999).decode()) == (len(OLD), OLD)


def test_the_keeper_lets_go_of_a_deleted_file_once_it_is_closed(root, spots):
    def held():
        folder = f"/proc/{spots.ward.record.keeper()}/fd"
        return [each for each in os.scandir(folder) if spot.path in os.path.realpath(each)]

    with opened((spot := spots("free")).file, os.O_RDWR):
        spot.file.unlink()
        crash(spots.ward)
        assert len(held()) == 1
    eventually(lambda: not held())


def test_a_listing_goes_on_where_it_was_though_its_names_are_deleted(spots, change):
    spot, names, seen = spots("free"), {f"{'x' * 200}{n}" for n in range(300)}, set()
    for name in names:
        (spots.ward.vault / spot.folder / name).touch()
    with os.scandir(spot.dir) as listing:
        for number, entry in enumerate(listing):
            seen.add(entry.name)
            os.unlink(entry)
            if number == 5:
                change(spots.ward)
    assert (seen, os.listdir(spot.dir)) == (names | {"note.md"}, [])


def test_what_a_process_has_read_still_counts_and_for_it_alone(spots, change):
    spot = spots("kept")
    edited = spot.file.read_text().replace("old3a", "mended")
    change(spots.ward)
    blind = spot.python("import sys; open('note.md', 'w').write(sys.argv[1])", edited[:-20])
    spot.wait_for_releases()
    assert spot.file.stat().st_size == len(OLD), blind
    spot.file.write_text(edited)
    assert spot.files() == {"note.md": edited}


def test_a_temporary_file_under_a_guarded_name_may_still_take_its_place(spots, change):
    spot = spots("kept")
    (temporary := spot.dir / "sedAb12Cd").write_text(spot.file.read_text() + "more\n")
    change(spots.ward)
    temporary.rename(spot.file)
    assert (spot.files(), spot.proposals()) == ({"note.md": OLD + "more\n"}, [])


def test_a_restart_keeps_staged_text_and_nobody_else_sees_it(spots):
    spot = spots("logged")
    with opened(spot.file, os.O_WRONLY | os.O_TRUNC) as out:
        os.write(out, OTHER[:20].encode())
        restart(spots.ward)
        assert spot.file.read_text() == OLD
        os.write(out, OTHER[20:].encode())
        os.fsync(out)
    assert spot.versions() == [OLD, OTHER]


def test_a_crash_fails_the_handle_whose_text_it_lost_and_commits_none_of_it(spots):
    spot, fresh = spots("logged"), spots("logged")
    with (
        opened(spot.file, os.O_WRONLY | os.O_TRUNC) as out,
        opened(fresh.dir / "new.md", os.O_WRONLY | os.O_CREAT) as new,
        opened(fresh.file, os.O_WRONLY | os.O_TRUNC) as emptied,
    ):
        for each in (out, new):
            os.write(each, b"the first half")
        crash(spots.ward)
        for each in (out, new):
            with fails_with(errno.EIO):
                os.write(each, b"the second half")
            with fails_with(errno.EIO):
                os.fsync(each)
        os.write(emptied, GROWN.encode())
    spot.wait_for_releases()
    assert (spot.versions(), spot.proposals()) == ([OLD], [])
    assert (fresh.files(), fresh.proposals()) == ({"note.md": GROWN}, [])
    assert f"{spot.path} was not changed: wardfs lost its daemon" in spots.ward.read(".ward/last")


def test_lines_after_a_held_append_never_land_without_it(spots, change):
    spot = spots("reviewed")
    with opened(spot.file, os.O_WRONLY | os.O_APPEND) as out:
        for line in (b"one\n", b"two\n"):
            with fails_with(errno.EACCES):
                os.write(out, line)
            change(spots.ward)
    assert spot.files() == {"note.md": OLD}
    assert spot.proposals()[-1]["note.md"].startswith(OLD + "one\n")
