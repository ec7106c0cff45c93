import pytest


@pytest.fixture(autouse=True)
def bubblewrap(need):
    need("bwrap")
