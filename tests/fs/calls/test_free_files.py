"""A free file behaves as on a plain disk: each test runs in the mount and in a plain folder."""

import errno
import fcntl
import mmap
import os
import random
import socket
import stat
import tempfile
from pathlib import Path

import pytest

from tests.fs import syscalls
from tests.fs.spots import fails_with, opened


@pytest.fixture(scope="module")
def ward(make_shared_ward):
    return make_shared_ward()


@pytest.fixture(params=["mount", "plain disk"])
def folder(request, ward, tmp_path):
    ward.rewind_watchdog()
    return Path(tempfile.mkdtemp(dir=ward.dir / "src")) if request.param == "mount" else tmp_path


def test_hard_links_share_one_file(folder):
    one, two = folder / "one", folder / "two"
    one.write_text("old")
    os.link(one, two)
    assert (one.stat().st_nlink, one.stat().st_ino) == (2, two.stat().st_ino)
    two.write_text("newer")
    assert one.read_text() == "newer"
    one.unlink()
    assert (two.stat().st_nlink, two.read_text()) == (1, "newer")


def test_symlinks_may_dangle_loop_and_lead_outside(folder, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "file"
    (folder / "out").symlink_to(outside)
    (folder / "loop").symlink_to("loop")
    assert ((folder / "out").readlink(), (folder / "out").exists()) == (outside, False)
    (folder / "out").write_text("through")
    assert outside.read_text() == "through"
    with fails_with(errno.ELOOP):
        (folder / "loop").read_text()
    os.utime(folder / "out", (5, 5), follow_symlinks=False)
    assert ((folder / "out").lstat().st_mtime, outside.stat().st_mtime == 5) == (5, False)


def test_rename_flags(folder):
    file, other = folder / "file", folder / "other"
    file.write_text("text")
    other.mkdir()
    with fails_with(errno.EEXIST):
        syscalls.rename(file, other, syscalls.NOREPLACE)
    syscalls.rename(file, other, syscalls.EXCHANGE)
    assert (file.is_dir(), other.read_text()) == (True, "text")
    syscalls.rename(other, file / "inside", syscalls.NOREPLACE)
    assert (file / "inside").read_text() == "text"


@pytest.mark.parametrize("make", [Path.touch, Path.mkdir])
def test_extended_attributes(folder, make):
    make(file := folder / "file")
    os.setxattr(file, "user.mark", b"\0\xff")
    with fails_with(errno.EEXIST):
        os.setxattr(file, "user.mark", b"again", os.XATTR_CREATE)
    with fails_with(errno.ENODATA):
        os.setxattr(file, "user.other", b"new", os.XATTR_REPLACE)
    assert (os.listxattr(file), os.getxattr(file, "user.mark")) == (["user.mark"], b"\0\xff")
    os.removexattr(file, "user.mark")
    with fails_with(errno.ENODATA):
        os.getxattr(file, "user.mark")


@pytest.mark.parametrize("lock", ["flock", "lockf"])
def test_a_lock_keeps_another_process_out_under_every_name(ward, folder, lock):
    script = f"import fcntl, sys; fcntl.{lock}(open(sys.argv[1], 'a'), 2 | fcntl.LOCK_NB)"
    with (folder / "file").open("w") as held:
        os.link(folder / "file", folder / "link")
        getattr(fcntl, lock)(held, fcntl.LOCK_EX)
        assert "BlockingIOError" in ward.python(script, folder / "link").stderr
    assert ward.python(script, folder / "link").returncode == 0


def test_a_shared_mapping_is_shared_and_reaches_the_file(ward, folder):
    (file := folder / "file").write_bytes(bytes(8192))
    script = "import mmap, os, sys; mmap.mmap(os.open(sys.argv[1], 2), 0)[4094:4098] = b'them'"
    with opened(file, os.O_RDWR) as descriptor, mmap.mmap(descriptor, 0) as mapped:
        mapped[:2] = b"us"
        assert ward.python(script, file).returncode == 0
        assert mapped[4094:4098] == b"them"
        mapped.flush()
    on_disk = ward.vault / file.relative_to(ward.dir) if ward.dir in file.parents else file
    assert on_disk.read_bytes() == b"us" + bytes(4092) + b"them" + bytes(4094)


@pytest.mark.parametrize("name", [b"\xff\xfe", b"a\nb", b"-", b" ", b"x" * 255, b"\xed\xa0\x80"])
def test_a_name_is_any_bytes(folder, name):
    top = os.fsencode(folder)
    os.mkdir(inner := os.path.join(top, name))
    with open(os.path.join(inner, name), "wb") as out:
        out.write(name)
    assert os.listdir(top) == os.listdir(inner) == [name]
    os.rename(os.path.join(inner, name), folder / "plain")
    assert (folder / "plain").read_bytes() == name
    with fails_with(errno.ENAMETOOLONG):
        (folder / ("x" * 256)).touch()


def test_a_deleted_file_lives_on_for_whoever_has_it_open(folder):
    with opened(folder / "file", os.O_RDWR | os.O_CREAT) as descriptor:
        (folder / "file").unlink()
        os.write(descriptor, b"still here")
        os.ftruncate(descriptor, 5)
        os.fchmod(descriptor, 0o600)
        found = os.fstat(descriptor)
        assert (os.pread(descriptor, 99, 0), found.st_nlink) == (b"still", 0)
        assert (stat.S_IMODE(found.st_mode), os.listdir(folder)) == (0o600, [])


def test_sparse_files_pipes_sockets_and_programs(ward, folder, monkeypatch):
    monkeypatch.chdir(folder)
    with opened("sparse", os.O_WRONLY | os.O_CREAT) as out:
        os.pwrite(out, b"end", 1 << 33)
    assert (os.stat("sparse").st_size, os.stat("sparse").st_blocks < 999) == (3 + (1 << 33), True)
    os.unlink("sparse")
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        server.bind("socket")
        server.listen()
        client.connect("socket")
    script = "mkfifo pipe && cp /bin/echo . && { ./echo piped > pipe & cat pipe; }"
    assert ward.shell(script, cwd=folder).stdout == "piped\n"


def test_a_large_folder_is_listed_whole_while_it_is_emptied(folder):
    names = {f"file-{n:04}-{'x' * 60}" for n in range(700)}
    for name in names:
        (folder / name).touch()
    with os.scandir(folder) as entries:
        for entry in entries:
            os.unlink(entry)
            names.remove(entry.name)
    assert (names, os.listdir(folder)) == (set(), [])


def write(file, flags, number):
    with opened(file, os.O_WRONLY | os.O_CREAT | flags) as out:
        os.pwrite(out, b"%d " % number, number % 7)


CALLS = [
    lambda a, b, n: write(a, 0, n),
    lambda a, b, n: write(a, os.O_TRUNC, n),
    lambda a, b, n: write(a, os.O_APPEND, n),
    lambda a, b, n: write(a, os.O_EXCL, n),
    lambda a, b, n: os.truncate(a, n % 9),
    lambda a, b, n: os.chmod(a, 0o700 | n % 0o100),
    lambda a, b, n: os.mkdir(a),
    lambda a, b, n: os.mkdir(a),
    lambda a, b, n: os.rmdir(a),
    lambda a, b, n: os.unlink(a),
    lambda a, b, n: os.rename(a, b),
    lambda a, b, n: syscalls.rename(a, b, syscalls.NOREPLACE),
    lambda a, b, n: syscalls.rename(a, b, syscalls.EXCHANGE),
    lambda a, b, n: os.link(a, b, follow_symlinks=False),
    lambda a, b, n: os.symlink(b.name, a),
]
NAMES = ["a", "b", "c", "a/a", "a/b", "b/a", "b/c", "a/a/c"]


def picture(top):
    found = {}
    for file in top.rglob("*"):
        it = file.lstat()
        inside = file.readlink() if file.is_symlink() else file.is_file() and file.read_bytes()
        found[file.relative_to(top)] = it.st_mode, file.is_dir() or it.st_nlink, inside
    return found


@pytest.mark.parametrize("seed", range(4))
def test_random_calls_have_the_same_results_as_on_a_plain_disk(ward, tmp_path, seed):
    chance, tops = random.Random(seed), (Path(tempfile.mkdtemp(dir=ward.dir / "src")), tmp_path)
    for number in range(400):
        call, one, other = chance.choice(CALLS), chance.choice(NAMES), chance.choice(NAMES)
        results = []
        for top in tops:
            try:
                results.append(call(top / one, top / other, number))
            except OSError as error:
                results.append(errno.errorcode[error.errno])
        step = (number, CALLS.index(call), one, other)
        assert results[0] == results[1], step
        assert picture(tops[0]) == picture(tops[1]), step
