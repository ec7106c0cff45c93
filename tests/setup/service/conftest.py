import pytest

from tests.installs import build_wheel
from tests.setup.service.machine import INSTALL, Machine
from tests.wards import User


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    return build_wheel(User(tmp_path_factory.mktemp("wheel"))).parent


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
