from tests.sandbox.conftest import bubblewrap, desktop  # noqa: F401
