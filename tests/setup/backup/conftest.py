import pytest

from wardfs.setup import preflight
from wardfs.setup.service import launch


@pytest.fixture
def unmounted(user, monkeypatch):
    """The user, acting in this process. The wards that they make are not mounted."""
    monkeypatch.setattr(preflight, "require", lambda trial: None)
    monkeypatch.setattr(launch, "start", lambda record, **options: None)
    with user.acting():
        yield user
