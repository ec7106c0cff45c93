"""The fixtures, as another project gets them from an installed wheel."""

import inspect
import re
import shutil

import pytest

from tests.installs import install
from tests.shared import REPO
from tests.wards import User, eventually, populate
from wardfs import mountpoint, testing
from wardfs.client import BadInput

PAGE = (REPO / "docs/how-to/test-your-agent.md").read_text()
EXAMPLES = re.findall("```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return install(User(tmp_path_factory.mktemp("wheel")), "wheel") / "bin/python"


@pytest.fixture
def run_project(python, user):
    def run(files, **env):
        populate(project := user.base / "project", files)
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "", "CI": "", **env}
        command = ("-m", "pytest", "-q", "-rs", "-Werror", f"--basetemp={user.base}/temp")
        return user.run(python, *command, cwd=project, env=env)

    return run


def mounts_in(user):
    return [place for place, _ in mountpoint.mounts() if place.is_relative_to(user.base)]


def test_the_docs_examples_pass_and_leave_nothing_behind(fuse, user, run_project):
    files = {f"test_{number}.py": text for number, text in enumerate(EXAMPLES)}
    files["workspace/SOUL.md"] = "I am Robin.\n"
    files["test_where.py"] = (
        "import wardfs\ndef test_it(ward):\n"
        "    assert 'installed' in wardfs.__file__\n"
        "    assert 'installed' in ward.shell('command -v wardfs').stdout\n"
        "    ward.run('wardfs', 'put', 'SOUL.md', input='new').check_returncode()\n"
    )
    done = run_project(files, WARDFS_KEY=str(user.base / "their real key"))
    assert (done.returncode, "5 passed" in done.stdout) == (0, True), done.stdout
    assert (mounts_in(user), list((user.base / "home").iterdir())) == ([], [])
    assert not user.home.exists()
    assert not (user.base / "their real key").exists()
    shutil.rmtree(user.base / "temp")


@pytest.mark.slow
def test_a_project_that_does_not_use_it_imports_none_of_it_and_keeps_its_own_names(run_project):
    test = """
import sys, pytest

@pytest.fixture
def ward():
    return "a hospital's"

def test_it(ward, request):
    assert ward == "a hospital's"
    assert not [name for name in request.fixturenames if "wardfs" in name]
    assert {m for m in sys.modules if m.startswith(("wardfs.", "pyfuse3", "coven"))} == {
        "wardfs.pytest_plugin"
    }
"""
    done = run_project({"test_it.py": test})
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(("ci", "outcome"), [("false", "1 skipped"), ("true", "1 error")])
@pytest.mark.slow
def test_without_fuse_a_test_is_skipped_or_in_ci_fails(run_project, ci, outcome):
    said = run_project({"test_it.py": "def test_it(ward): pass"}, CI=ci, PATH="/nowhere").stdout
    assert (outcome in said, "FUSE cannot be used here" in said) == (True, True), said


def test_a_run_that_is_killed_leaves_no_mount(fuse, user, run_project):
    test = "import os\ndef test_it(ward): os.kill(os.getpid(), 9)"
    assert run_project({"test_it.py": test}).returncode == -9
    (folder,) = user.base.glob("temp/ward0/familiar")
    eventually(lambda: not mounts_in(user) and folder.stat().st_mode & 0o200, 30)
    shutil.rmtree(user.base / "temp")


def test_the_watchdog_spares_a_daemon_that_answers_and_frees_the_callers_of_one_that_hangs(
    ward, monkeypatch
):
    ward._look()
    assert ward.client.status().mounted
    monkeypatch.setattr("wardfs.testing.ward._LOOK_EVERY", 0.1)
    monkeypatch.setattr("wardfs.client.connection._GREETING_WITHIN", 1)
    ward.run("kill", "-STOP", str(ward.pid))
    ward.rewind_watchdog()
    assert ward.run("cat", ward.dir / "SOUL.md", cwd="/").returncode == 1
    ward.pid = None


def test_a_name_that_leaves_the_ward_is_refused(make_ward):
    with pytest.raises(BadInput, match="cannot name a file"):
        make_ward({"../outside.md": ""})


def test_the_public_names_are_what_was_released():
    assert testing.__all__ == ["MountedWard"]
    assert {
        name: " ".join(list(inspect.signature(method).parameters)[1:])
        for name, method in inspect.getmembers(testing.MountedWard)
        if not name.startswith("_")
    } == {
        "kill": "",
        "mount": "",
        "proposals": "path",
        "read": "path",
        "run": "command input env cwd text timeout",
        "shell": "script options",
        "unmount": "",
    }
