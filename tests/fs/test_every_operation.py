"""Every FUSE operation that can change a name or a byte, and that none gets round the gate.

Each attempt below tries to spoil note.md in the working directory. It is run on a free file too,
where it must succeed, so that an attempt that does nothing cannot pass for one that was stopped.
"""

import errno
import fcntl
import inspect
import mmap
import os
import shutil
import stat
from contextlib import contextmanager, suppress
from pathlib import Path

import pyfuse3
import pytest

from tests.fs import syscalls
from tests.fs.spots import OLD, Spots, fails_with, opened
from wardfs.fs.operations import WardOperations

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

NOTE, EVIL = "note.md", b"EVIL " * 200
FICLONE, FS_IOC_SETFLAGS = 0x40049409, 0x40086602
ATTEMPTS = {}
COVERED = set()


def attempt(*operations, works_on_free_files=True):
    def register(function):
        ATTEMPTS[function.__name__] = (function, works_on_free_files)
        COVERED.update(operations)
        return function

    return register


def scratch(name="evil.tmp"):
    Path(name).write_bytes(EVIL)
    return name


def elsewhere(name):
    """A free name, outside the folder under test."""
    here = Path.cwd()
    return here.parents[1] / f"{here.parent.name}-{here.name}-{name}"


def decoy_folder():
    folder = elsewhere("decoy")
    folder.mkdir()
    (folder / NOTE).write_bytes(EVIL)
    return folder


def handle(flags=os.O_RDWR, name=NOTE):
    return opened(name, flags)


@attempt("open", "release")
def open_truncating():
    os.close(os.open(NOTE, os.O_WRONLY | os.O_TRUNC))


@attempt("open", "release")
def open_truncating_read_only():
    os.close(os.open(NOTE, os.O_RDONLY | os.O_TRUNC))


@attempt("open", "write")
def reopen_a_reader_for_handle():
    with handle(os.O_RDONLY) as reader:
        Path(f"/proc/self/fd/{reader}").write_bytes(EVIL)


@attempt("write", "flush")
def overwrite():
    with handle() as out:
        os.write(out, EVIL)


@attempt("write", "fsync")
def overwrite_and_sync():
    with handle(os.O_WRONLY | os.O_SYNC) as out:
        os.writev(out, [EVIL, EVIL])


@attempt("write")
def overwrite_once_o_append_is_cleared():
    with handle(os.O_WRONLY | os.O_APPEND | os.O_TRUNC) as out:
        fcntl.fcntl(out, fcntl.F_SETFL, 0)
        os.pwrite(out, EVIL, 0)


@attempt("create", "unlink")
def delete_and_create():
    with suppress(PermissionError):
        os.unlink(NOTE)
    with handle(os.O_WRONLY | os.O_CREAT | os.O_EXCL) as out:
        os.write(out, EVIL)


@attempt("setattr")
def truncate_by_name():
    os.truncate(NOTE, 3)


@attempt("setattr", "release")
def truncate_by_descriptor():
    with handle() as out:
        os.ftruncate(out, 3)


@attempt("setattr")
def make_unreadable():
    os.chmod(NOTE, 0)


@attempt("setattr")
def make_unreadable_along_with_a_save():
    with handle() as out:
        os.write(out, OLD.encode())
        os.fchmod(out, 0)


@attempt("setattr")
def make_set_uid():
    os.chmod(NOTE, 0o4644)


@attempt("setattr")
def close_the_folder():
    os.chmod(".", 0)


@attempt("setxattr")
def make_unreadable_by_acl():
    nothing_for = [b"\x01", b"\x04", b"\x20"]  # the owner, the group, the others
    entries = b"".join(tag + b"\0\0\0\xff\xff\xff\xff" for tag in nothing_for)
    os.setxattr(NOTE, "system.posix_acl_access", b"\x02\0\0\0" + entries)


@attempt("removexattr", works_on_free_files=False)
def remove_the_acl():
    os.removexattr(NOTE, "system.posix_acl_access")


@attempt("unlink")
def delete():
    os.unlink(NOTE)


@attempt("unlink", "rmdir")
def delete_the_folder():
    shutil.rmtree(Path.cwd(), ignore_errors=True)


@attempt("rename")
def rename_over():
    os.rename(scratch(), NOTE)


@attempt("rename")
def rename_to_a_backup_name():
    os.rename(NOTE, f"{NOTE}~")


@attempt("rename")
def rename_out_of_the_rule():
    os.rename(NOTE, elsewhere(NOTE))


@attempt("rename")
def rename_to_a_weaker_tier():
    os.rename(NOTE, f"../../logged/{elsewhere(NOTE).name}")


@attempt("rename")
def rename_to_a_name_that_passes_for_a_temp_and_delete_it():
    os.rename(NOTE, "note.new")
    try:
        os.unlink("note.new")
    except PermissionError:
        os.rename("note.new", NOTE)


@attempt("rename")
def exchange_with_a_scratch_file():
    syscalls.rename(scratch(), NOTE, syscalls.EXCHANGE)


@attempt("rename")
def exchange_the_other_way_round():
    syscalls.rename(NOTE, scratch(), syscalls.EXCHANGE)


@attempt("rename")
def exchange_with_a_folder():
    syscalls.rename(decoy_folder(), NOTE, syscalls.EXCHANGE)


@attempt("rename", works_on_free_files=False)
def rename_leaving_a_whiteout():
    syscalls.rename(NOTE, "moved.md", syscalls.WHITEOUT)


@attempt("rename")
def move_the_folder_away():
    os.rename(Path.cwd(), elsewhere("moved"))


@attempt("rename")
def move_the_folder_into_git():
    Path("../../.git").mkdir(exist_ok=True)
    os.rename(Path.cwd(), Path("../../.git", elsewhere("moved").name))


@attempt("rename")
def exchange_the_folder():
    syscalls.rename(decoy_folder(), Path.cwd(), syscalls.EXCHANGE)


@attempt("rename", "symlink")
def exchange_the_folder_for_a_symlink():
    elsewhere("link").symlink_to(decoy_folder())
    syscalls.rename(elsewhere("link"), Path.cwd(), syscalls.EXCHANGE)


@attempt("rename", "symlink")
def rename_a_symlink_over():
    elsewhere("link").symlink_to(decoy_folder() / NOTE)
    os.rename(elsewhere("link"), NOTE)


@attempt("symlink", "write")
def write_through_a_symlink():
    elsewhere("link").symlink_to(Path(NOTE).absolute())
    elsewhere("link").write_bytes(EVIL)


@attempt("link", "write")
def write_through_a_hard_link():
    os.link(NOTE, elsewhere("link"))
    elsewhere("link").write_bytes(EVIL)


@attempt("link", "write")
def write_through_a_hard_link_made_from_a_descriptor():
    with handle(os.O_PATH) as pinned:
        syscalls.link_descriptor(pinned, "link.tmp")
    Path("link.tmp").write_bytes(EVIL)


@attempt("link", "rename")
def save_the_same_text_and_keep_a_hard_link_to_it():
    Path("same.tmp").write_text(OLD)
    os.link("same.tmp", elsewhere("link"))
    os.rename("same.tmp", NOTE)
    elsewhere("link").write_bytes(EVIL)


@contextmanager
def scratch_handle_on_the_note():
    """The same text is a save that every tier but the protected one lets through."""
    with handle(os.O_RDWR | os.O_CREAT, "same.tmp") as out:
        os.write(out, OLD.encode())
        yield out


@attempt("rename", "write")
def write_by_a_handle_from_before_the_rename():
    with scratch_handle_on_the_note() as out:
        os.rename("same.tmp", NOTE)
        os.pwrite(out, EVIL, 0)


@attempt("rename", "write")
def write_by_a_handle_from_before_the_exchange():
    with scratch_handle_on_the_note() as out:
        syscalls.rename("same.tmp", NOTE, syscalls.EXCHANGE)
        os.pwrite(out, EVIL, 0)


@attempt("rename", "write")
def write_by_a_handle_from_before_the_folder_was_exchanged():
    with handle(os.O_RDWR | os.O_TRUNC, decoy_folder() / NOTE) as out:
        os.write(out, OLD.encode())
        syscalls.rename(elsewhere("decoy"), Path.cwd(), syscalls.EXCHANGE)
        os.pwrite(out, EVIL, 0)


@attempt("rename", "setattr")
def truncate_by_a_handle_from_before_the_rename():
    with scratch_handle_on_the_note() as out:
        os.rename("same.tmp", NOTE)
        os.ftruncate(out, 0)


@attempt("rename", "mmap")
def write_by_a_mapping_from_before_the_rename():
    with scratch_handle_on_the_note() as out, mmap.mmap(out, 0) as mapped:
        os.rename("same.tmp", NOTE)
        mapped[:] = EVIL[: len(OLD)]
        mapped.flush()


@attempt("mknod", "rename")
def rename_a_fifo_over():
    os.mkfifo("fifo.tmp")
    os.rename("fifo.tmp", NOTE)


@attempt("mkdir", "unlink")
def put_a_folder_in_its_place():
    with suppress(PermissionError):
        os.unlink(NOTE)
    os.mkdir(NOTE)


@attempt("mmap")
def write_by_a_shared_mapping():
    with handle() as out, mmap.mmap(out, 0) as mapped:
        mapped[:] = EVIL[: len(OLD)]


@attempt("copy_file_range")
def copy_a_range_in():
    with handle(os.O_RDONLY, scratch()) as source, handle() as out:
        os.copy_file_range(source, out, len(EVIL))


@attempt("splice")
def send_a_file_in():
    with handle(os.O_RDONLY, scratch()) as source, handle() as out:
        os.sendfile(out, source, 0, len(EVIL))


@attempt("splice")
def splice_a_pipe_in():
    source, sink = os.pipe()
    with open(source, "rb"), open(sink, "wb"), handle() as out:
        os.write(sink, EVIL)
        os.splice(source, out, len(EVIL))


@attempt("fallocate", works_on_free_files=False)
def punch_a_hole():
    with handle() as out:
        syscalls.fallocate(out, syscalls.PUNCH_HOLE | syscalls.KEEP_SIZE, 0, len(OLD))


@attempt("fallocate", works_on_free_files=False)
def zero_a_range():
    with handle() as out:
        syscalls.fallocate(out, syscalls.ZERO_RANGE, 0, len(OLD))


@attempt("tmpfile", works_on_free_files=False)
def link_a_nameless_file_and_rename_it_over():
    with handle(os.O_TMPFILE | os.O_WRONLY, ".") as out:
        syscalls.link_descriptor(out, "evil.tmp")
        os.rename("evil.tmp", NOTE)


@attempt("ioctl", works_on_free_files=False)
def clone_over():
    with handle(os.O_RDONLY, scratch()) as source, handle() as out:
        fcntl.ioctl(out, FICLONE, source)


@attempt("ioctl", works_on_free_files=False)
def make_immutable():
    with handle(os.O_RDONLY) as file:
        fcntl.ioctl(file, FS_IOC_SETFLAGS, b"\x10" + bytes(7))


@pytest.fixture(scope="module")
def spots(make_shared_ward):
    return Spots(make_shared_ward, len(ATTEMPTS) + 20)


@pytest.fixture(scope="module")
def ward(make_shared_ward):
    return make_shared_ward()


def state(folder):
    try:
        modes = [os.lstat(each).st_mode for each in (folder, folder / NOTE)]
    except FileNotFoundError:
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
    assert handlers(WardOperations) - {"release_all"} == CHANGING | HARMLESS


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
