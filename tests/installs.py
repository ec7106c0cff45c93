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


def install(user, kind):
    """From a "wheel", built from the sdist, or a "git URL". Returns the virtual environment."""
    source, installed = user.base / "source", user.base / "installed"
    source.mkdir()
    succeed(user, "cp", "-a", *(REPO / n for n in SOURCES if (REPO / n).exists()), source)
    if kind == "wheel":
        succeed(user, sys.executable, "-m", "build", "--no-isolation", source)
        (wanted,) = source.glob("dist/*.whl")
    else:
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
