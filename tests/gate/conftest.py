import pytest

from tests.gate.benches import benches


@pytest.fixture
def make_bench(tmp_path):
    with benches(tmp_path) as make:
        yield make


@pytest.fixture
def bench(make_bench):
    """The sample familiar under the default preset, with no mount."""
    return make_bench()
