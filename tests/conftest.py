import shutil

import pytest

from tests.gate.benches import benches
from tests.shared import unavailable
from tests.wards import SAMPLE, MountedWard, User

# Imported, so that the tests also run in a checkout that is not installed.
from wardfs.pytest_plugin import (  # noqa: F401
    _wardfs_fuse,
    make_shared_ward,
    make_ward,
    ward,
    ward_files,
)


@pytest.fixture(scope="session")
def fuse(_wardfs_fuse):  # noqa: F811
    pass


@pytest.fixture(scope="session")
def _wardfs_kind(fuse):
    """Each ward is verified on the way out, and its daemon's log and descriptors are checked."""
    return MountedWard


@pytest.fixture(scope="session")
def _wardfs_sample():
    return SAMPLE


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


@pytest.fixture
def make_bench(tmp_path):
    with benches(tmp_path) as make:
        yield make


@pytest.fixture
def bench(make_bench):
    """The sample familiar under the default preset, with no mount."""
    return make_bench()
