import gc
import shutil
import signal
import time

import pytest

from tests.gate.benches import benches
from tests.parsed_policies import policies_are_parsed_once  # noqa: F401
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

_TIME_OUT_AGAIN = 15  # seconds


def pytest_configure():
    """Let the tests' programs take signals that this run was started ignoring, as by `&` or nohup.

    A program inherits an ignored signal, and a shell cannot even trap it. It inherits no handler.
    """
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if "_wardfs_fuse" in item.fixturenames:
            item.add_marker("mount")


def pytest_collection_finish():
    """Spare the garbage collector all that was imported, which lives to the end anyway."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_timeout_set_timer(settings):
    """Make the timeout repeat: on its way out of `with Popen(...)`, a test waits once more."""
    is_set = yield
    if signal.getitimer(signal.ITIMER_REAL)[0]:
        signal.setitimer(signal.ITIMER_REAL, settings.timeout, _TIME_OUT_AGAIN)
    return is_set


@pytest.fixture(scope="session")
def fuse(_wardfs_fuse):  # noqa: F811
    """For a test that mounts without a ward fixture. It skips if FUSE cannot be used."""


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
def in_berlin(monkeypatch):
    """Local time is an hour ahead of UTC, and two in summer."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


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
