import os
from contextlib import ExitStack

import pytest

from tests.sandbox.desktop import Desktop
from tests.shared import unavailable


@pytest.fixture(autouse=True)
def bubblewrap(need):
    need("bwrap")


@pytest.fixture
def desktop(fuse, need):
    need("unshare", "nsenter", "setpriv")
    if os.geteuid():
        unavailable("only root can make a machine with another user")
    with ExitStack() as stack:
        yield Desktop(stack)
