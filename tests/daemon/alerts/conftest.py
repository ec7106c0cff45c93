import pytest

from tests.daemon.alerts.inboxes import Inbox


@pytest.fixture
def inbox():
    with Inbox() as server:
        yield server
