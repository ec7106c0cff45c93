import os

import pytest

from tests.faults.daemons import Starter
from tests.setup.backup.conftest import unmounted as unmounted
from tests.shared import unavailable


@pytest.fixture(scope="session")
def root():
    if os.geteuid():
        unavailable("only root can mount a disk, or look into the daemon")


@pytest.fixture(scope="module")
def restart():
    starter = Starter()
    yield starter.start
    starter.close()


@pytest.fixture
def report(request):
    """Prints what a test measured."""

    def say(**figures):
        said = ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in figures.items())
        print(f"\n{request.node.name}: {said}", flush=True)

    return say
