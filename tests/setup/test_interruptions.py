"""Cut off before any call that changes the disk, `protect` and `unprotect` lose nothing."""

import errno
import itertools
import os
import shutil
import sys
import traceback
from pathlib import Path

import pytest

from tests.setup.trees import awkward, picture, texts
from wardfs import home
from wardfs.cli.commands import mount
from wardfs.cli.commands import protect as protecting
from wardfs.cli.session import Session
from wardfs.client import WardError
from wardfs.setup import preflight, survey, transfer

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

FINISHED, CUT_OFF, BROKE = 0, 9, 1
CHANGING = {"mkdir", "link", "symlink", "mknod", "sendfile", "copy_file_range", "rename"}
CHANGING |= {"replace", "unlink", "rmdir", "chmod", "fchmod", "utime", "fsync", "ioctl"}
FILES = {"SOUL.md": "soul\n", "memory/today.md": "today\n"}


def protect(folder):
    protecting.guard(folder, None, None, dry_run=False, as_json=True)


def unprotect(folder):
    if record := home.holding(folder):
        protecting.give_back(Session(record), as_json=True)


def die():
    os._exit(CUT_OFF)


def run_out_of_room():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def cut_off(command, folder, step, how):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    status, calls = BROKE, itertools.count()

    def count(frame, event, function):
        is_outside = event == "c_call" and function.__module__ in ("posix", "fcntl")
        if is_outside and function.__name__ in CHANGING and next(calls) == step:
            how()

    try:
        sys.setprofile(count)
        command(folder)
        status = FINISHED if next(calls) <= step else CUT_OFF
    except (WardError, OSError):  # which the command line turns into a message
        status = CUT_OFF
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


@pytest.fixture
def user(user, monkeypatch):
    """There are hundreds of runs, so none mounts, syncs or looks for the folder's users."""
    monkeypatch.setattr(preflight, "require", lambda trial: None)
    monkeypatch.setattr(mount, "ensure_mounted", lambda ward: None)
    monkeypatch.setattr(survey, "users_of", lambda directory: [])
    monkeypatch.setattr(transfer, "sync", lambda folder: None)
    return user


@pytest.mark.parametrize(
    ("anywhere", "how", "command", "then"),
    [
        ("one filesystem", die, protect, protect),
        ("one filesystem", die, unprotect, unprotect),
        ("two filesystems", die, protect, protect),
        ("two filesystems", die, unprotect, unprotect),
        ("two filesystems", run_out_of_room, protect, unprotect),
        ("two filesystems", run_out_of_room, unprotect, protect),
    ],
    indirect=["anywhere"],
)
@pytest.mark.slow
def test_a_run_that_is_cut_off_can_be_finished_or_undone(anywhere, how, command, then):
    folder = awkward(anywhere.base / "familiar", FILES)
    before, contents = picture(folder), texts(folder)
    with anywhere.acting():
        for step in itertools.count():
            if command is unprotect:
                protect(folder)
            status = cut_off(command, folder, step, how)
            assert status != BROKE, step
            copies = [folder, *anywhere.home.glob("wards/*/vault")]
            assert any(contents.items() <= texts(copy).items() for copy in copies), step
            if then is protect:
                protect(folder)
                ward = Session(home.find(folder))
                assert ward.verify().ok, step
                assert picture(Path(ward.status().vault)) == before, step
            unprotect(folder)
            assert picture(folder) == before, step
            assert not [*anywhere.home.glob("*/*/set-aside"), *anywhere.home.glob("*/*/vault")]
            (folder / "ward.toml").unlink(missing_ok=True)
            os.utime(folder, ns=(0, before["."][3]))
            shutil.rmtree(anywhere.home / "retired", ignore_errors=True)
            if status == FINISHED:
                break
    assert step > 20
