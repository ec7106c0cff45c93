"""Ways to spoil note.md in the working directory, each with the FUSE operations that it uses."""

import fcntl
import mmap
import os
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.fs import syscalls
from tests.fs.spots import OLD, opened
from wardfs import libc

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
        libc.call("copy_file_range", source, None, out, None, len(EVIL), 0)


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
