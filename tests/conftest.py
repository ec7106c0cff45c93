import functools
import shutil
from contextlib import ExitStack

import pytest

from tests.shared import unavailable
from tests.wards import SAMPLE, MountedWard, User
from wardfs.setup import preflight


@functools.cache
def _why_no_fuse():
    return preflight.missing() or preflight.mount_refused()


@pytest.fixture(scope="session")
def fuse():
    if why := _why_no_fuse():
        unavailable(f"FUSE cannot be used here: {why}")


@pytest.fixture(scope="session")
def need():
    def check(*programs):
        for program in programs:
            if shutil.which(program) is None:
                unavailable(f"{program} is not installed")

    return check


@pytest.fixture
def user(tmp_path):
    """Has no ward yet. Whatever they mount is unmounted afterwards."""
    someone = User(tmp_path)
    yield someone
    someone.clean_up()


def _wards(tmp_path_factory):
    with ExitStack() as made:

        def make(files=SAMPLE, preset=None):
            base = tmp_path_factory.mktemp("ward")
            made.callback(User(base).clean_up)  # even if it fails half-way
            ward = MountedWard(base, files, preset)
            made.callback(ward.clean_up)
            made.callback(ward.check_health)
            return ward

        yield make


@pytest.fixture
def make_ward(fuse, tmp_path_factory):
    """Each ward is verified on the way out, and its daemon's log and descriptors are checked."""
    yield from _wards(tmp_path_factory)


@pytest.fixture(scope="module")
def make_shared_ward(fuse, tmp_path_factory):
    """For many small cases on files of their own: a daemon takes most of a second to start."""
    yield from _wards(tmp_path_factory)


@pytest.fixture
def ward(make_ward):
    """The sample familiar, under the default preset."""
    return make_ward()
