"""A wheel, and a git URL, install a wardfs that does its job away from the checkout."""

import shutil
import sys
import sysconfig
import venv

import pytest

from tests.shared import REPO
from tests.wards import populate

SOURCES = ("pyproject.toml", "README.md", "LICENSE", "wardfs", "coven_threads")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation", "--quiet")


def succeed(user, *command, **options):
    done = user.run(*command, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("kind", ["wheel", "git URL"])
def test_an_installed_wardfs_protects_a_folder_with_every_preset(fuse, need, user, kind):
    need("git")
    source, installed = user.base / "source", user.base / "installed"
    source.mkdir()
    for name in SOURCES:
        (shutil.copytree if (REPO / name).is_dir() else shutil.copy)(REPO / name, source / name)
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

    user.env["PATH"] = f"{installed}/bin:{user.env['PATH']}"
    folder = user.base / "familiar"
    populate(folder, {"SOUL.md": "soul\n", "MEMORY.md": "memory\n"})
    for preset in ("strict", "claude-memory"):
        assert user.json("protect", folder, "--dry-run", "--preset", preset)["preset"] == preset
    user.wardfs("protect", folder)
    user.shell("echo x > SOUL.md; echo more >> MEMORY.md; echo less > MEMORY.md", cwd=folder)
    user.wardfs("-C", folder, "put", "IDENTITY.md", input="name\n")
    thread = user.json("-C", folder, "status")["surfaces"][0]["threads"][0]
    assert "Holds" in succeed(user, "coven-threads", "inspect", thread)
    user.wardfs("unprotect", folder)
    assert succeed(user, "cat", "SOUL.md", "MEMORY.md", "IDENTITY.md", cwd=folder) == (
        "soul\nmemory\nmore\nname\n"
    )
