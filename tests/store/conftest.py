import pytest

from tests.store import stores


@pytest.fixture
def folder(tmp_path):
    return stores.make(tmp_path / "state")


@pytest.fixture
def gate(folder):
    with stores.opened(folder) as opened:
        yield opened
