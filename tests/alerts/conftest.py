import pytest

from tests.alerts.inboxes import Inbox
from tests.gate.conftest import bench, make_bench  # noqa: F401


@pytest.fixture
def inbox():
    with Inbox() as server:
        yield server
