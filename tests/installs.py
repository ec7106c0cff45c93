"""Installs wardfs as a user would, away from the checkout."""

import shutil
import sys
import sysconfig
import venv

from tests.shared import REPO

SOURCES = ("pyproject.toml", "README.md", "LICENSE", "wardfs", "coven_threads", "mount", "systemd")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation", "--quiet")


def succeed(user, *command, **options):
    done = user.run(*command, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def _copy_source(user):
    (source := user.base / "source").mkdir()
    succeed(user, "cp", "-a", *(REPO / n for n in SOURCES if (REPO / n).exists()), source)
    return source


def build_wheel(user):
    """By way of the sdist, as a release is."""
    source = _copy_source(user)
    succeed(user, sys.executable, "-m", "build", "--no-isolation", source)
    (wheel,) = source.glob("dist/*.whl")
    return wheel


def install(user, kind):
    """From a "wheel", built from the sdist, or a "git URL". Returns the virtual environment."""
    source, installed = user.base / "source", user.base / "installed"
    if kind == "wheel":
        wanted = build_wheel(user)
    else:
        _copy_source(user)
        commit = "git -c user.name=a -c user.email=a@example.org commit -qm all"
        succeed(user, "sh", "-c", f"git init -q && git add . && {commit}", cwd=source)
        wanted = f"git+file://{source}"
    # The dependencies are borrowed. A plain path entry does not run our own editable hook.
    venv.create(installed)
    (packages,) = installed.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = installed / "bin/python"
    succeed(user, python, "-m", "pip", "install", "--ignore-installed", *OFFLINE, wanted)
    shutil.rmtree(source)
    assert str(installed) in succeed(user, python, "-c", "import wardfs; print(wardfs.__file__)")
    return installed
