"""A wheel, and a git URL, install a wardfs that does its job away from the checkout."""

import pytest

from tests.installs import install, succeed
from tests.wards import populate


@pytest.mark.parametrize("kind", ["wheel", "git URL"])
def test_an_installed_wardfs_protects_a_folder_with_every_preset(fuse, need, user, kind):
    need("git")
    installed = install(user, kind)
    user.env["PATH"] = f"{installed}/bin:{user.env['PATH']}"
    folder = user.base / "familiar"
    populate(folder, {"SOUL.md": "soul\n", "MEMORY.md": "memory\n"})
    for preset in ("strict", "claude-memory"):
        assert user.json("protect", folder, "--dry-run", "--preset", preset)["preset"] == preset
    config = {".openclaw/openclaw.json": "{agents: {defaults: {skipBootstrap: true}}}"}
    populate(user.base / "home", config)
    assert "wardfs/index.js" in str(user.json("connect", "openclaw", "--dry-run")["changed"])
    user.wardfs("protect", folder)
    user.shell("echo x > SOUL.md; echo more >> MEMORY.md; echo less > MEMORY.md", cwd=folder)
    user.wardfs("-C", folder, "put", "IDENTITY.md", input="name\n")
    thread = user.json("-C", folder, "status")["surfaces"][0]["threads"][0]
    assert "Holds" in succeed(user, "coven-threads", "inspect", thread)
    user.wardfs("unprotect", folder)
    assert succeed(user, "cat", "SOUL.md", "MEMORY.md", "IDENTITY.md", cwd=folder) == (
        "soul\nmemory\nmore\nname\n"
    )
