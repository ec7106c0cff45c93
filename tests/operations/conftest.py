import pytest

from tests.operations.desks import Desk


@pytest.fixture
def damaged(tmp_path):
    """A desk that the test may leave with problems."""
    made = Desk(tmp_path / "state")
    yield made
    made.store.close()


@pytest.fixture
def desk(damaged):
    yield damaged
    assert damaged.problems() == []
