"""What has differed between builds of Python and of the libraries. See `tests/platforms`."""

import re
import sys

import pytest

from tests.shared import REPO
from tests.wards import SAMPLE, populate
from wardfs.client import keyfile

LACKING = r"\b(os\.(pidfd_open|memfd_create|copy_file_range)|signal\.pidfd_send_signal)\b"


def test_no_call_is_used_that_a_python_built_for_old_kernels_lacks():
    files = (REPO / "wardfs").rglob("*.py")
    assert [file for file in files if re.search(LACKING, file.read_text())] == []


@pytest.mark.parametrize("command", ["put", "check", "run", "key remove"])
def test_a_required_argument_is_enforced(user, command):
    assert "Missing argument" in user.wardfs(*command.split(), expect=2).stderr


@pytest.mark.slow
def test_every_module_loads(user):
    script = (
        "import importlib, pkgutil, wardfs\n"
        "for each in pkgutil.walk_packages(wardfs.__path__, 'wardfs.'):\n"
        "    each.name.endswith('__main__') or importlib.import_module(each.name)"
    )
    done = user.run(sys.executable, "-c", script)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_folder_is_protected_and_a_sandboxed_agent_works_in_it(fuse, need, user):
    need("bwrap")
    populate(folder := user.base / "familiar", SAMPLE)
    user.wardfs("protect", folder)
    script = "echo more | tee -a SOUL.md AGENTS.md MEMORY.md"
    user.wardfs("run", "--", "sh", "-c", script, cwd=folder, expect=1)
    user.wardfs("approve", "AGENTS.md", cwd=folder)
    user.wardfs("unprotect", folder)
    grown = [name for name in SAMPLE if (folder / name).read_text() == SAMPLE[name] + "more\n"]
    assert grown == ["AGENTS.md", "MEMORY.md"]


def test_a_key_with_a_passphrase_is_known_for_one(need, user):
    need("ssh-keygen")
    user.run("ssh-keygen", "-qt", "ed25519", "-a", "1", "-N", "sesame", "-f", "key")
    assert keyfile.load(user.base / "key", lambda: "sesame")
