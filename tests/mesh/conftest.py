import pytest

from tests.mesh.meshes import Mesh


@pytest.fixture
def bare(tmp_path):
    """With no task yet."""
    made = Mesh(tmp_path / "mesh.db")
    yield made
    made.server.close()


@pytest.fixture
def mesh(bare):
    """Task A may advise task B as its peer, and control it as its supervisor."""
    return bare.set_up()
