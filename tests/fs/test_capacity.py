import errno
import os

import pytest

from tests.fs.spots import OLD, Spots, fails_with, opened

LARGEST = 1 << 16


@pytest.fixture(scope="module")
def spots(make_shared_ward):
    limits = f"max_surface_bytes = {LARGEST}\nmax_staged_bytes = {2 * LARGEST}\n"
    return Spots(make_shared_ward, 10, limits)


@pytest.mark.parametrize(
    "script",
    [
        "cat /dev/zero > note.md",
        f"head -c {LARGEST} /dev/zero | dd obs=1M status=none >> note.md",
        "truncate -s 1T note.md",
        "echo far | dd of=note.md seek=1G conv=notrunc",
        f"head -c {LARGEST + 1} /dev/zero > ../a.tmp; mv ../a.tmp note.md",
    ],
)
def test_a_surface_past_its_limit_gives_efbig_and_commits_nothing(spots, script):
    spot = spots("logged")
    assert "File too large" in spot.shell(script).stderr
    spot.wait_for_releases()
    assert (spot.files(), spot.proposals()) == ({"note.md": OLD}, [])
    assert "max_surface_bytes" in spot.ward.read(".ward/last")


def test_a_surface_may_reach_the_limit_and_a_free_file_may_pass_it(spots):
    for tier, size in (("logged", LARGEST), ("free", 9 * LARGEST)):
        (file := spots(tier).file).write_bytes(b"x" * size)
        assert len(file.read_bytes()) == size


def test_staged_bytes_are_limited_for_the_whole_ward_until_files_are_closed(spots):
    one, two, three = (spots("logged") for _ in range(3))
    flags = os.O_WRONLY | os.O_TRUNC
    with opened(one.file, flags) as a, opened(two.file, flags) as b, opened(three.file, flags) as c:
        for out in (a, b):
            os.write(out, b"x" * LARGEST)
        with fails_with(errno.EFBIG):
            os.write(c, b"x")
        os.fsync(a)
        with fails_with(errno.EFBIG):
            os.write(c, b"the rest of a text whose start is lost")
    three.wait_for_releases()
    assert three.versions() == [OLD]
    three.file.write_bytes(b"x" * LARGEST)
    assert len(three.versions()) == 2
