"""Several writers of one file: each one's text lands, or is held and reported."""

import errno
import fcntl
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

import pytest

from tests.fs.spots import GROWN, OLD, OTHER, Spots, fails_with, opened

COUNT = """
import fcntl, sys
way, out = sys.argv[1], None
for _ in range(25):
    out = out if out and way == "stays open" else open("note.md", "a+" if way == "a+" else "r+")
    lock = fcntl.lockf if way == "lockf" else fcntl.flock
    lock(out, fcntl.LOCK_EX)
    out.seek(0)
    number = int(out.read())
    out.seek(0)
    if way != "no truncation":
        out.truncate()
    out.write(str(number + 1))
    out.flush()
    if way in ("unlocks", "stays open", "lockf"):
        lock(out, fcntl.LOCK_UN)
    if way != "stays open":
        out.close()
out.close()
"""
CHANGED = OLD.replace("old7a", "NEW7a")
PLACE = OLD.index("old7a")


@pytest.fixture(scope="module")
def spots(make_shared_ward):
    return Spots(make_shared_ward, 50, tiers=["logged", "kept", "reviewed"])


@pytest.mark.parametrize("way", ["closes", "no truncation", "unlocks", "stays open", "lockf", "a+"])
def test_four_processes_that_count_under_a_lock_lose_no_update(spots, way):
    spot = spots("logged")
    spot.ward.client.put(spot.path, b"0")
    with ThreadPoolExecutor(4) as pool:
        errors = [done.stderr for done in pool.map(spot.python, [COUNT] * 4, [way] * 4)]
    assert (errors, spot.files(), spot.proposals()) == ([""] * 4, {"note.md": "100"}, [])


@pytest.mark.parametrize("truncates", [False, True])
def test_the_second_of_two_that_count_with_no_lock_is_held_though_the_bytes_agree(spots, truncates):
    spot = spots("logged")
    spot.ward.client.put(spot.path, b"100")
    one, other = (os.open(spot.file, os.O_RDWR) for _ in range(2))
    assert os.read(one, 10) == os.read(other, 10) == b"100"
    for descriptor in (one, other):
        if truncates:
            os.ftruncate(descriptor, 0)
        os.pwrite(descriptor, b"101", 0)
    os.close(one)
    with fails_with(errno.EACCES):
        os.close(other)
    assert spot.proposals() == [{"note.md": "101"}]
    assert "another writer changed the same part" in spot.ward.read(".ward/last")


MEANWHILE = {
    "an append": ("echo more >> note.md", lambda text: text + "more\n"),
    "sed at the top": ("sed -i '1i top' note.md", lambda text: "top\n" + text),
    "a put at the end": (None, lambda text: text + "owner\n"),
    "a put at both ends": (None, lambda text: f"top\n{text}end\n"),
    "a put in its line": (None, lambda text: text.replace("old7d", "something longer")),
}


@pytest.mark.parametrize("tier", ["logged", "kept"])
@pytest.mark.parametrize("comes", ["before the write", "after the write"])
@pytest.mark.parametrize(("script", "change"), MEANWHILE.values(), ids=MEANWHILE)
def test_a_write_in_place_keeps_what_another_changed(spots, tier, comes, script, change):
    spot = spots(tier)
    # Started first, since starting a process would flush the file.
    script = f"cat >/dev/null; {script}" if script else "wardfs put note.md"
    env = spot.ward.env
    other = subprocess.Popen(script, shell=True, stdin=PIPE, text=True, cwd=spot.dir, env=env)
    with spot.file.open("r+b", buffering=0) as out:
        out.read()
        if comes == "after the write":
            os.pwrite(out.fileno(), b"NEW7", PLACE)
        other.communicate(change(OLD))
        if comes == "before the write":
            os.pwrite(out.fileno(), b"NEW7", PLACE)
    assert (spot.files(), spot.proposals()) == ({"note.md": change(CHANGED)}, [])


def test_a_replayed_write_does_not_count_as_having_read_what_came_meanwhile(spots):
    spot = spots("kept")
    appender = subprocess.Popen(["sh", "-c", "cat >> note.md"], stdin=PIPE, cwd=spot.dir)
    with spot.file.open("r+b", buffering=0) as out:
        out.read()
        os.pwrite(out.fileno(), b"NEW7", PLACE)
        appender.communicate(b"more\n")
    with fails_with(errno.EACCES):
        spot.file.write_text(CHANGED)


def test_a_write_that_clashes_is_held_and_only_a_merge_can_approve_it(spots):
    spot, owners = spots("logged"), OLD.replace("old7a", "owner7a") + "more\n"
    out = os.open(spot.file, os.O_RDWR)
    os.read(out, 1 << 20)
    os.pwrite(out, b"NEW7", PLACE)
    spot.ward.client.put(spot.path, owners.encode())
    with fails_with(errno.EACCES):
        os.close(out)
    assert (spot.files(), spot.proposals()) == ({"note.md": owners}, [{"note.md": CHANGED}])
    assert "--merge" in spot.ward.wardfs("approve", spot.path, expect=1).stderr
    spot.ward.wardfs("approve", spot.path, "--merge")
    merged = spot.files()["note.md"].splitlines()
    assert sorted(merged) == sorted({*owners.splitlines(), *CHANGED.splitlines()})


def test_reading_rewriting_and_truncating_keeps_a_line_that_was_appended_meanwhile(spots):
    spot = spots("kept")
    with spot.file.open("r+") as out:
        text = out.read()
        spot.shell("echo more >> note.md")
        out.seek(0)
        out.write(text.replace("old7a ", ""))
        out.truncate()
    assert spot.files() == {"note.md": OLD.replace("old7a ", "") + "more\n"}


JOBS = {
    "appends": ("echo one >> $1; echo two >> $1", "one\ntwo\n"),
    "prints, then appends": ("echo one; echo two >> $1", "one\ntwo\n"),
    "saves": ("echo one > $1", "one\n"),
    "renames": ("echo one > a.tmp; mv a.tmp $1", "one\n"),
}


@pytest.mark.parametrize(
    ("tier", "name"), [("logged", "note.md"), ("logged", "new.md"), ("kept", "empty.md")]
)
@pytest.mark.parametrize(("job", "left"), JOBS.values(), ids=JOBS)
def test_a_job_that_writes_the_file_that_its_output_goes_to(spots, tier, name, job, left):
    spot = spots(tier)
    spot.ward.client.put(f"{spot.folder}/empty.md", b"")
    done = spot.shell(f"{{ {job}; }} > $1", name)
    spot.wait_for_releases()
    assert (done.stderr, spot.files()[name], spot.proposals()) == ("", left, [])


def test_two_whole_saves_of_a_new_file_are_never_joined(spots):
    spot = spots("logged")
    one, other = (os.open(spot.dir / "a.json", os.O_WRONLY | os.O_CREAT | os.O_TRUNC) for _ in "12")
    os.write(one, b'{"one": 1}')
    os.write(other, b'{"two": 2}')
    os.close(other)
    with fails_with(errno.EACCES):
        os.close(one)
    assert (spot.files()["a.json"], spot.proposals()) == ('{"two": 2}', [{"a.json": '{"one": 1}'}])


def test_a_slow_job_whose_output_comes_after_a_quick_ones_replaces_it(spots):
    spot = spots("logged")
    with spot.file.open("w") as slow:
        spot.shell("echo quick > note.md")
        slow.write(OTHER)
    assert (spot.files(), spot.proposals()) == ({"note.md": OTHER}, [])


@pytest.mark.parametrize("tier", ["logged", "kept"])
def test_a_writer_can_seek_to_the_end_of_its_own_text_and_others_see_the_old_size(spots, tier):
    spot = spots(tier)
    # Started first, since starting a process would flush the file.
    sizes = ["xargs", "-n1", "stat", "-c", "%s"]
    with (
        subprocess.Popen(sizes, stdin=PIPE, stdout=PIPE, text=True) as other,
        spot.file.open("r+") as out,
    ):
        for line in ("one\n", "two\n", "three\n"):
            out.seek(0, os.SEEK_END)
            out.write(line)
            out.flush()
            print(spot.file, file=other.stdin, flush=True)
            assert other.stdout.readline() == f"{len(OLD)}\n"
    assert spot.files() == {"note.md": OLD + "one\ntwo\nthree\n"}


def test_a_child_that_seeks_to_the_old_end_of_an_inherited_file_writes_over_nothing(spots):
    spot = spots("logged")
    seeks = "import os; os.lseek(1, 0, 2); os.write(1, b'last')"
    with opened(spot.file, os.O_WRONLY | os.O_TRUNC) as out:
        command = [sys.executable, "-ISc", f"input(); {seeks}"]
        with subprocess.Popen(command, stdin=PIPE, stdout=out) as child:
            os.write(out, GROWN.encode())
            child.communicate(b"\n")
        with fails_with(errno.EACCES):
            os.fsync(out)
    assert (spot.files(), spot.proposals()) == ({"note.md": OLD}, [{"note.md": GROWN + "last"}])


@pytest.mark.parametrize(
    "writes",
    [list("hello"), list("aab"), list("11"), ["a\n", "b\n", "b\n"], ["a\n", "a\n", "b\n"]],
    ids=repr,
)
def test_held_appends_keep_their_repeats(spots, writes):
    spot = spots("reviewed")
    with opened(spot.file, os.O_WRONLY | os.O_APPEND) as out:
        for each in writes:
            with fails_with(errno.EACCES):
                os.write(out, each.encode())
    assert spot.proposals() == [{"note.md": OLD + "".join(writes)}]


def test_a_logger_that_offers_its_held_lines_again_proposes_each_once(spots):
    spot = spots("reviewed")
    logs = "import logging; logging.basicConfig(filename='note.md', format='%(message)s')\n"
    spot.python(logs + "for line in ('one', 'one', 'two'): logging.error(line)")
    assert spot.proposals() == [{"note.md": OLD + "one\none\ntwo\n"}]


def test_held_appends_follow_the_file_and_are_not_proposed_again_once_approved(spots):
    spot, client = spots("reviewed"), spots.ward.client
    with opened(spot.file, os.O_WRONLY | os.O_APPEND) as out:

        def append(line):
            with fails_with(errno.EACCES):
                os.write(out, line)

        append(b"one\n")
        client.put(spot.path, OTHER.encode())
        append(b"two\n")
        client.approve(client.proposal(spot.path))
        append(b"three\n")
    assert spot.files() == {"note.md": OTHER + "one\ntwo\n"}
    assert spot.proposals() == [{"note.md": OTHER + "one\ntwo\nthree\n"}]


def test_a_truncation_by_name_comes_after_a_save_whose_lock_was_given_up(spots):
    spot = spots("logged")
    with opened(spot.file, os.O_RDWR) as out, opened(spot.file, os.O_PATH) as pinned:
        fcntl.flock(out, fcntl.LOCK_EX)
        os.write(out, b"a new start")
        fcntl.flock(out, fcntl.LOCK_UN)
        os.truncate(f"/proc/self/fd/{pinned}", 5)
        os.fsync(out)
    assert (spot.files(), spot.proposals()) == ({"note.md": "a new"}, [])
