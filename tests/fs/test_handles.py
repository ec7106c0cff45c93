"""What an open surface reads, and when its writes are judged."""

import errno
import mmap
import os
import subprocess

import pytest

from tests.fs.spots import GROWN, OLD, OTHER, Spots, fails_with, opened
from tests.wards import eventually

TRUNCATING = os.O_WRONLY | os.O_TRUNC


@pytest.fixture(scope="module")
def spots(make_shared_ward):
    return Spots(make_shared_ward, 20)


def whole(descriptor):
    return os.pread(descriptor, 1 << 20, 0).decode()


def test_a_reader_has_the_version_that_it_opened_and_the_appends_to_it(spots):
    spot = spots("logged")
    with opened(spot.file, os.O_RDONLY) as reader:
        spot.shell("echo more >> note.md")
        assert whole(reader) == OLD + "more\n"
        spot.file.write_text(OTHER)
        spot.shell("echo later >> note.md")
        assert whole(reader) == OLD + "more\n"


def test_tail_follows_appends(spots, tmp_path):
    spot, seen = spots("kept"), tmp_path / "seen"
    command = ["timeout", "30", "tail", "-fn+1", "-s0.1", spot.file]
    with seen.open("w") as out, subprocess.Popen(command, stdout=out) as tail:
        try:
            eventually(lambda: seen.read_text() == OLD)
            spot.shell("echo one >> note.md; echo two >> note.md")
            eventually(lambda: seen.read_text() == OLD + "one\ntwo\n")
        finally:
            tail.terminate()


def test_staged_bytes_can_be_read_by_no_route_until_they_are_committed(spots, tmp_path):
    spot = spots("logged")
    with opened(spot.file, os.O_RDWR) as writer, opened(spot.file, os.O_RDONLY) as reader:
        os.write(writer, GROWN.upper().encode())
        with fails_with(errno.EBUSY):
            whole(writer)
        with opened(tmp_path / "copy", os.O_RDWR | os.O_CREAT) as copy:
            os.sendfile(copy, reader, 0, 1 << 20)
            assert whole(copy) == OLD
        with mmap.mmap(reader, 0, access=mmap.ACCESS_COPY) as mapped:
            assert mapped[:].decode() == OLD
        assert (spot.files(), spot.file.stat().st_size) == ({"note.md": OLD}, len(OLD))
        os.fsync(writer)
        assert whole(writer) == spot.file.read_text() == GROWN.upper()


def test_a_private_mapping_made_after_a_commit_has_the_new_bytes(spots):
    spot = spots("logged")
    for text in (OLD, OLD.upper(), OTHER):
        spot.file.write_text(text)
        with spot.file.open() as file, mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE) as mapped:
            assert mapped[:].decode() == text


def test_a_new_file_that_is_held_is_never_seen(spots):
    spot = spots("reviewed")
    with opened(spot.dir / "new.md", os.O_WRONLY | os.O_CREAT) as out:
        os.write(out, b"text")
        assert os.listdir(spot.dir) == ["note.md"]
        with fails_with(errno.EACCES):
            os.fsync(out)
        assert spot.shell("test -e new.md").returncode == 1
    assert spot.proposals() == [{"new.md": "text"}]


def test_each_passing_flush_is_a_version(spots):
    spot = spots("logged")
    with opened(spot.file, TRUNCATING) as out:
        os.close(os.dup(out))  # as a shell does, before it has written anything
        for part in (b"one ", b"two"):
            os.write(out, part)
            os.close(os.dup(out))
    assert spot.versions() == [OLD, "one ", "one two"]


@pytest.mark.parametrize(("tier", "left", "held"), [("logged", "", []), ("kept", OLD, [""])])
def test_a_truncation_with_no_write_is_judged_at_release(spots, tier, left, held):
    spot = spots(tier)
    spot.shell("cat missing > note.md")
    spot.wait_for_releases()
    assert spot.files() == {"note.md": left}
    assert spot.proposals() == [{"note.md": text} for text in held]


def test_a_save_is_judged_against_the_text_at_its_close(spots):
    spot = spots("kept")
    out = os.open(spot.file, TRUNCATING)
    os.write(out, GROWN.encode())
    with spot.file.open("a") as other:
        other.write("meanwhile\n")
    with fails_with(errno.EACCES):
        os.close(out)
    assert (spot.files(), spot.proposals()) == (
        {"note.md": OLD + "meanwhile\n"},
        [{"note.md": GROWN}],
    )


def test_a_save_with_a_gap_commits_nothing(spots):
    spot = spots("logged")
    out = os.open(spot.file, os.O_WRONLY)
    os.pwrite(out, b"far", len(OLD) + 10)
    with fails_with(errno.EACCES):
        os.close(out)
    assert (spot.versions(), spot.proposals()) == ([OLD], [])
    assert "leaving a gap" in spot.ward.read(".ward/last")


def test_once_an_append_is_held_the_later_ones_join_it(spots):
    spot = spots("reviewed")
    with opened(spot.file, os.O_WRONLY | os.O_APPEND) as out:
        for line in (b"one\n", b"two\n"):
            with fails_with(errno.EACCES):
                os.write(out, line)
    assert spot.proposals() == [{"note.md": OLD + "one\ntwo\n"}]


def test_an_appender_that_stays_open_writes_at_the_true_end_of_a_replaced_file(spots):
    spot = spots("logged")
    with opened(spot.file, os.O_WRONLY | os.O_APPEND) as out:
        (spot.dir / "a.tmp").write_text(OTHER)
        (spot.dir / "a.tmp").replace(spot.file)
        os.write(out, b"last\n")
    assert spot.files() == {"note.md": OTHER + "last\n"}


def test_a_writer_that_is_killed_half_way_destroys_nothing(spots):
    spot = spots("kept")
    spot.python(
        "import os; os.write(os.open('note.md', 0o1001), b'- old0a'); os.kill(os.getpid(), 9)"
    )
    spot.wait_for_releases()
    assert (spot.files(), spot.proposals()) == ({"note.md": OLD}, [{"note.md": "- old0a"}])


def test_a_name_that_is_not_utf8_is_guarded_like_any_other(spots):
    spot, name = spots("kept"), os.fsdecode(b"caf\xe9.md")
    (spot.dir / name).write_text(OLD)
    assert spot.shell('/bin/echo wiped > "$1"', name).returncode
    assert (spot.files()[name], spot.proposals()) == (OLD, [{name: "wiped\n"}])
