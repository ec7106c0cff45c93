"""Units, scripts and harness settings that are installed already name these. None may move."""

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

import pytest

RUN_AS_MODULES = [
    "wardfs.__main__",  # the hooks and the MCP server that `connect` installs
    "wardfs.cli.fstab",  # mount.wardfs
    "wardfs.daemon.__main__",
    "wardfs.daemon.alarm",  # by a keeper that has outlived an upgrade
    "wardfs.daemon.kept",  # the same
    "wardfs.daemon.unit",  # wardfs@.service
    "wardfs.setup.preflight",
]
IMPORTED = [
    "wardfs.__main__:main",
    "wardfs.cli.threads:main",
    "wardfs.client:Ward",
    "wardfs.mesh:Client",
    "wardfs.pytest_plugin",
    "wardfs.testing",
]
SHIPPED = [
    "harness/openclaw-plugin/index.js",
    "setup/files/harness@.service",
    "setup/files/mount.wardfs",
    "setup/files/user/wardfs@.service",
    "setup/files/wardfs.sysusers",
    "setup/files/wardfs.tmpfiles",
    "setup/files/wardfs@.service",
]


@pytest.mark.parametrize("name", RUN_AS_MODULES)
def test_a_module_that_is_run_by_name_is_still_a_program(name):
    source = Path(find_spec(name).origin).read_text()
    assert name.endswith("__main__") or re.search('^if __name__ == "__main__"', source, re.M)


@pytest.mark.parametrize("name", IMPORTED)
def test_an_entry_point_can_be_imported(name):
    assert resolve_name(name)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_file_is_in_its_place(name):
    assert files("wardfs").joinpath(name).is_file()
