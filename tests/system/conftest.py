import pytest

from tests.system.machine import INSTALL, Machine, build_wheel


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def machine(fuse, need, dist, tmp_path_factory):
    need("sudo", "nsenter", "setpriv")
    booted = Machine(tmp_path_factory.mktemp("machine"), dist)
    try:
        booted.boot()
        booted.sh(INSTALL)
        yield booted
    finally:
        booted.close()
