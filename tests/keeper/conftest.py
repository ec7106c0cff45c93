import pytest

from tests.daemon.alerts.conftest import inbox  # noqa: F401
from tests.faults.conftest import report, root  # noqa: F401
from tests.keeper import daemons


@pytest.fixture(params=["restart", "crash"])
def change(request):
    """Replaces a ward's daemon, in each of the two ways."""
    return getattr(daemons, request.param)
