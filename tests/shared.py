"""Where the public reference data lies, and what happens to a test without it."""

import os
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parent.parent
REFERENCE = REPO.parent / "shared" / "reference"
IS_LONG = bool(os.environ.get("WARDFS_TEST_LONG"))
FIRST_RELEASE = "a970081"

lengthy = pytest.mark.skipif(not IS_LONG, reason="set WARDFS_TEST_LONG=1 to run it")


def unavailable(reason):
    """Skip the test or module, except in CI, where nothing may be missing."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def reference(*parts):
    path = REFERENCE.joinpath(*parts)
    if not path.exists():
        unavailable(f"the reference data is missing: ../shared/reference/{'/'.join(parts)}")
    return path
