import pytest

from tests.sandbox.conftest import bubblewrap, desktop  # noqa: F401
from tests.syncthing import synced


@pytest.fixture
def phone(ward, need):
    with synced(ward, need, "wardfs", "as-owner", "--") as folder:
        yield folder
