"""docs/how-to/upgrade.md, from a release whose daemon has no keeper."""

import subprocess

import pytest

from tests.shared import FIRST_RELEASE, REPO
from tests.wards import SAMPLE, populate


@pytest.fixture
def old(need, user):
    """The environment in which `wardfs` is that release."""
    need("git")
    (folder := user.base / "old").mkdir()
    take = f"set -o pipefail; git archive {FIRST_RELEASE} wardfs coven_threads | tar -x -C {folder}"
    if user.shell(take, cwd=REPO, env={"HOME": str(REPO.home())}).returncode:
        pytest.skip(f"this checkout's history lacks {FIRST_RELEASE}")
    return {"PYTHONPATH": str(folder)}


def test_one_last_remount_brings_the_keeper_and_keeps_history_and_proposals(fuse, user, old):
    populate(ward := user.base / "w", SAMPLE)
    user.wardfs("protect", ward, env=old)
    user.shell("/bin/echo old >> MEMORY.md; /bin/echo held >> AGENTS.md", cwd=ward)

    assert "keeper" in [each["check"] for each in user.json("doctor", expect=None)["findings"]]
    said = " ".join(user.wardfs("restart", "--all", expect=1).stderr.split())
    assert f"This once, stop the agent, and run `wardfs -C {ward} unmount`" in said
    user.wardfs("unmount", "--all")
    user.wardfs("mount", "--all")

    script = "exec 3>> MEMORY.md; echo new >&3; read -r _; echo newer >&3; cat MEMORY.md"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["sh", "-ec", script], cwd=ward, **pipes) as agent:
        user.wardfs("restart", "--all")
        assert agent.communicate("\n")[0] == SAMPLE["MEMORY.md"] + "old\nnew\nnewer\n"
    assert [each["path"] for each in user.json("-C", ward, "proposals")] == ["AGENTS.md"]
    assert user.json("-C", ward, "verify")["ok"]
