"""Fixtures that give a test a mounted ward.

pytest loads this wherever wardfs is installed. So it has no hook and no autouse fixture, and it
imports the rest of wardfs only when a test asks for a ward.
"""

import functools
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from wardfs.testing import MountedWard

_Files = Mapping[str, str | bytes] | os.PathLike[str]
_Kind = type["MountedWard"]
_Maker = Callable[..., "MountedWard"]

_SAMPLE = {
    "SOUL.md": "# Soul\n\nI am Wren.\n",
    "AGENTS.md": "# Agents\n\nRead MEMORY.md first.\n",
    "MEMORY.md": "# Memory\n\n- Ida takes her tea without sugar.\n",
}


@functools.cache
def _why_no_fuse() -> str | None:
    from wardfs.setup import preflight

    return preflight.missing() or preflight.mount_refused()


@pytest.fixture(scope="session")
def _wardfs_fuse() -> None:
    if why := _why_no_fuse():
        if os.environ.get("CI", "").lower() not in ("", "0", "false"):
            pytest.fail(f"FUSE cannot be used here: {why}", pytrace=False)
        pytest.skip(f"FUSE cannot be used here: {why}")


@pytest.fixture(scope="session")
def _wardfs_kind(_wardfs_fuse: None) -> _Kind:
    from wardfs.testing import MountedWard

    return MountedWard


def _wards(kind: _Kind, folders: pytest.TempPathFactory, sample: _Files) -> Iterator[_Maker]:
    from wardfs.testing import daemons

    with ExitStack() as made:

        def make(files: _Files = sample, preset: str | None = None) -> "MountedWard":
            base = folders.mktemp("ward")
            made.enter_context(daemons.looked_after(base))  # even if it fails half-way
            ward = kind(base, files, preset)
            made.callback(ward._finish)
            return ward

        yield make


@pytest.fixture(scope="session")
def _wardfs_sample() -> _Files:
    return _SAMPLE


@pytest.fixture
def ward_files(_wardfs_sample: _Files) -> _Files:
    """What `ward` starts with. Override it to give your own: names and contents, or a folder."""
    return _wardfs_sample


@pytest.fixture
def make_ward(
    _wardfs_kind: _Kind, _wardfs_sample: _Files, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[_Maker]:
    """`make_ward(files, preset=None)` mounts a ward, which lasts until the test ends."""
    yield from _wards(_wardfs_kind, tmp_path_factory, _wardfs_sample)


@pytest.fixture(scope="module")
def make_shared_ward(
    _wardfs_kind: _Kind, _wardfs_sample: _Files, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[_Maker]:
    """As `make_ward`, but the ward lasts for the module: a daemon takes a second to start."""
    yield from _wards(_wardfs_kind, tmp_path_factory, _wardfs_sample)


@pytest.fixture
def ward(make_ward: _Maker, ward_files: _Files) -> "MountedWard":
    """A folder that wardfs guards: a real mount, with its own daemon, state and key."""
    return make_ward(ward_files)
