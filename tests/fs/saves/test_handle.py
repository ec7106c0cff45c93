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
    return Spots(make_shared_ward, 30)


def whole(descriptor):
    return os.pread(descriptor, 1 << 20, 0).decode()


def test_a_reader_keeps_its_version_and_the_appends_to_it_until_it_starts_again(spots):
    spot = spots("logged")
    with opened(spot.file, os.O_RDONLY) as reader:
        start = os.read(reader, 100)
        spot.shell("echo more >> note.md")
        spot.file.write_text(OTHER)
        spot.shell("echo later >> note.md")
        assert (start + os.read(reader, 1 << 20)).decode() == OLD + "more\n"
        assert whole(reader) == OTHER + "later\n"


def test_a_reader_keeps_the_file_that_was_renamed_over_as_on_a_plain_disk(spots):
    spot = spots("logged")
    with opened(spot.file, os.O_RDONLY) as reader:
        spot.shell("echo new > a.tmp; mv a.tmp note.md")
        assert (os.fstat(reader).st_size, whole(reader)) == (len(OLD), OLD)


def test_a_reader_that_reads_just_the_size_that_it_was_told_gets_a_whole_version(spots):
    spot = spots("logged")
    with opened(spot.file, os.O_RDONLY) as reader:
        size = os.fstat(reader).st_size
        spot.shell('printf %s "$1" > note.md', GROWN.upper())
        assert os.read(reader, size).decode() == OLD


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


def test_a_writer_reads_its_own_text_and_leaves_none_of_it_in_the_page_cache(spots, tmp_path):
    spot, text = spots("reviewed"), OLD.upper()
    with opened(spot.file, os.O_RDWR | os.O_TRUNC) as writer:
        os.write(writer, text.encode())
        assert whole(writer) == text
        copy = "import shutil, sys; shutil.copyfile('note.md', sys.argv[1])"  # by sendfile
        mapped = "import mmap; f = open('note.md'); print(mmap.mmap(f.fileno(), 0, 2)[:].decode())"
        with mmap.mmap(writer, 0, access=mmap.ACCESS_COPY) as own:
            assert own[:].decode() == text
            spot.python(copy, tmp_path / "copy")
            assert (tmp_path / "copy").read_text() == OLD
        with mmap.mmap(writer, 0, access=mmap.ACCESS_COPY) as own:
            assert own[:].decode() == text
            assert spot.python(mapped).stdout == OLD + "\n"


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
    spot.ward.client.put(spot.path, OTHER.encode())
    with fails_with(errno.EACCES):
        os.close(out)
    assert (spot.files(), spot.proposals()) == ({"note.md": OTHER}, [{"note.md": GROWN}])


def test_a_save_with_a_gap_is_held(spots):
    spot = spots("logged")
    out = os.open(spot.file, os.O_WRONLY)
    os.pwrite(out, b"far", len(OLD) + 10)
    with fails_with(errno.EACCES):
        os.close(out)
    assert (spot.versions(), spot.proposals()) == ([OLD], [{"note.md": OLD + "\0" * 10 + "far"}])
    assert "a gap of zeros" in spot.ward.read(".ward/last")


def test_a_truncation_by_a_call_of_its_own_is_reported_at_the_close(spots):
    spot = spots("kept")
    assert "Permission denied" in spot.shell("truncate -s 0 note.md").stderr
    assert (spot.files(), spot.proposals()) == ({"note.md": OLD}, [{"note.md": ""}])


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


def test_a_name_that_is_not_utf8_is_guarded_like_any_other(spots):
    spot, name = spots("kept"), os.fsdecode(b"caf\xe9.md")
    (spot.dir / name).write_text(OLD)
    assert spot.shell('/bin/echo wiped > "$1"', name).returncode
    assert (spot.files()[name], spot.proposals()) == (OLD, [{name: "wiped\n"}])
