"""Parses each ward.toml only once in the tests' own process.

That is most of the time that it takes to open a gate or to protect a folder, and the tests do so
thousands of times with the same few texts. Daemons, commands and `tests/policy/` parse for real.
"""

import copy
import functools
from contextlib import ExitStack
from unittest import mock

import pytest

from wardfs import policy

_READERS = ("wardfs.gate.gate", "wardfs.setup.protect", "wardfs.setup.survey")
_parsed = functools.lru_cache(32)(policy.load)


def load(data, **options):
    """Each caller gets a copy, since the gate tells policies apart by identity."""
    return copy.copy(_parsed(bytes(data), **options))


@pytest.fixture(scope="session", autouse=True)
def policies_are_parsed_once():
    with ExitStack() as patches:
        for module in _READERS:
            patches.enter_context(mock.patch(f"{module}.load", load))
        yield
