"""Each test here has a quick size, and a long one that `tests/faults/long` asks for."""

import os

from tests.shared import IS_LONG

SEED = int(os.environ.get("WARDFS_TEST_SEED", "1"))
MIB = 1 << 20


def sized(quick, long):
    return long if IS_LONG else quick
