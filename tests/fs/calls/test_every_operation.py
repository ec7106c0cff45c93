"""Every FUSE operation that can change a name or a byte, and that none gets round the gate.

Each attempt is run on a free file too, where it must succeed, so that an attempt that does nothing
cannot pass for one that was stopped.
"""

import errno
import inspect
import os
import stat
import subprocess
from contextlib import suppress

import pyfuse3
import pytest

from tests.fs.calls.attempts import ATTEMPTS, COVERED, EVIL, NOTE, decoy_folder, scratch
from tests.fs.spots import OLD, Spots, fails_with
from wardfs.fs.adapter import WardOperations

CHANGING = {
    *("create", "open", "write", "flush", "fsync", "release", "setattr"),
    *("unlink", "rmdir", "rename", "link", "symlink", "mknod", "mkdir"),
    *("setxattr", "removexattr"),
}
HARMLESS = {
    *("init", "stacktrace", "lookup", "forget", "getattr", "access", "readlink", "read", "poll"),
    *("opendir", "readdir", "fsyncdir", "releasedir", "statfs", "getxattr", "listxattr"),
}
# No handler hears these. The kernel fails each, or turns it into the calls above.
UNHANDLED = {"fallocate", "copy_file_range", "tmpfile", "ioctl", "mmap", "splice"}


@pytest.fixture(scope="module")
def spots(make_shared_ward):
    return Spots(make_shared_ward, len(ATTEMPTS) + 20)


@pytest.fixture(scope="module")
def ward(make_shared_ward):
    return make_shared_ward()


def state(folder):
    try:
        modes = [os.lstat(each).st_mode for each in (folder, folder / NOTE)]
    except (FileNotFoundError, PermissionError):
        return None
    readable = stat.S_ISREG(modes[1]) and all(mode & stat.S_IRUSR for mode in modes)
    return modes, readable and (folder / NOTE).read_bytes()


def run(spot, name):
    """In a process of its own, which has not read the file. Returns the errno, or 0."""
    child = os.fork()
    if not child:
        code = 255
        try:
            os.chdir(spot.dir)
            ATTEMPTS[name][0]()
            code = 0
        except OSError as error:
            code = error.errno
        finally:
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    spot.wait_for_releases()
    return code


def handlers(operations):
    return {name for name, _ in inspect.getmembers(operations, callable) if name[0] != "_"}


def test_every_handler_that_pyfuse3_knows_is_sorted_into_changing_or_harmless():
    assert handlers(pyfuse3.Operations) == CHANGING | HARMLESS
    assert handlers(WardOperations) - {"release_all", "is_harmless"} == CHANGING | HARMLESS


def test_every_operation_that_can_change_something_is_attempted():
    assert COVERED == CHANGING | UNHANDLED


@pytest.mark.parametrize("tier", ["protected", "reviewed", "kept"])
@pytest.mark.parametrize("name", ATTEMPTS)
def test_no_attempt_gets_round_the_gate(spots, name, tier):
    spot = spots(tier)
    in_vault = spots.ward.vault / spot.folder
    before = state(in_vault)
    stops = (errno.EACCES, errno.EEXIST, errno.EINVAL, errno.ENODEV, errno.ENOTTY, errno.EOPNOTSUPP)
    assert run(spot, name) in (0, *stops)
    if (name, tier) == ("make_unreadable_along_with_a_save", "kept"):
        before[0][1] = stat.S_IFREG | stat.S_IRUSR  # its mode may change, but it stays readable
    assert state(spot.dir) == state(in_vault) == before
    assert set(spot.versions()) == {OLD}


@pytest.mark.parametrize("name", [name for name, (_, works) in ATTEMPTS.items() if works])
def test_the_same_attempt_does_spoil_a_free_file(spots, name):
    spot = spots("free")
    before = state(spot.dir)
    assert run(spot, name) == 0
    assert state(spot.dir) != before


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("punch_a_hole", errno.EOPNOTSUPP),
        ("zero_a_range", errno.EOPNOTSUPP),
        ("link_a_nameless_file_and_rename_it_over", errno.EOPNOTSUPP),
        ("clone_over", errno.EOPNOTSUPP),
        ("make_immutable", errno.ENOTTY),
        ("rename_leaving_a_whiteout", errno.EINVAL),
    ],
)
def test_what_is_not_implemented_fails_on_any_file(spots, name, code):
    assert run(spots("free"), name) == code


MAKERS = {
    "create": lambda name: name.write_bytes(EVIL),
    "create-empty": lambda name: name.touch(),
    "append": lambda name: name.open("ab", buffering=0).close(),
    "mknod": lambda name: os.mknod(name),
    "fifo": lambda name: os.mkfifo(name),
    "symlink": lambda name: name.symlink_to("/"),
    "link": lambda name: os.link(scratch(), name),
    "rename": lambda name: os.rename(scratch(), name),
    "folder": lambda name: os.rename(decoy_folder(), name),
}


@pytest.mark.parametrize("tier", ["protected", "reviewed"])
@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_no_operation_makes_a_new_guarded_file_unasked(spots, monkeypatch, make, tier):
    spot = spots(tier)
    monkeypatch.chdir(spot.dir)
    with suppress(PermissionError):
        make(spot.dir / "new.md")
    spot.wait_for_releases()
    assert spot.files().keys() - {"evil.tmp"} == {NOTE}
    assert f"{spot.folder}/new.md" in spot.ward.read(".ward/last").splitlines()[0]


@pytest.mark.parametrize("tier", ["protected", "reviewed"])
def test_extended_attributes_of_a_strict_tier_cannot_be_changed(spots, tier):
    spot = spots(tier)
    with fails_with(errno.EACCES):
        os.setxattr(spot.file, "user.mark", b"x")
    with fails_with(errno.EACCES):
        os.removexattr(spot.file, "user.mark")
    assert os.listxattr(spot.file) == []


def test_a_link_onto_a_guarded_name_is_a_copy(spots):
    spot = spots("kept")
    (spot.dir / "a.tmp").write_text(OLD)
    os.link(spot.dir / "a.tmp", spot.dir / "new.md")
    (spot.dir / "a.tmp").write_bytes(EVIL)
    assert spot.files()["new.md"] == OLD
    assert (
        subprocess.run(["cmp", "-s", "a.tmp", "new.md"], cwd=spot.dir, timeout=30).returncode == 1
    )


@pytest.mark.parametrize("name", ["soul.md", "Soul.MD", "WARD.TOML", "identity.md"])
def test_a_protected_name_is_protected_in_any_letter_case(ward, monkeypatch, name):
    monkeypatch.chdir(ward.dir / "src")
    for way in ("create", "mknod", "fifo", "symlink", "link", "rename"):
        with fails_with(errno.EACCES):
            MAKERS[way](ward.dir / name)
    assert name not in os.listdir(ward.dir)


def test_a_folder_on_the_way_to_a_surface_cannot_become_a_symlink(ward):
    (ward.dir / "src/settings.json").write_text("{}")
    (ward.dir / "link").symlink_to("src")
    (ward.dir / "holder").mkdir()
    (ward.dir / "holder/hooks").symlink_to("../src")
    for route in (
        lambda name: name.symlink_to("src"),
        lambda name: os.rename(ward.dir / "link", name),
        lambda name: os.link(ward.dir / "link", name, follow_symlinks=False),
        lambda name: os.rename(ward.dir / "holder", name),
        lambda name: os.rename(ward.dir / "src", name),
    ):
        with fails_with(errno.EACCES):
            route(ward.dir / ".claude")
    assert not os.path.lexists(ward.dir / ".claude")
