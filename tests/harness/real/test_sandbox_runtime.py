"""Claude Code's own sandbox, which mounts over each settings name that a command may not write."""

import json
import os

import pytest

from tests.harness.real.conftest import FILES


@pytest.mark.parametrize("more", [{}, {".claude/settings.json": "{}\n"}], ids=["bare", "set up"])
def test_a_sandboxed_command_runs_and_nobody_is_asked(make_stage, more):
    stage = make_stage("sandbox-runtime", FILES | more)
    ward, before = stage.ward, sorted(os.listdir(stage.ward.dir))
    denied = [f"{ward.dir}/.claude/{name}" for name in ("settings.json", "settings.local.json")]
    settings = {
        "network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": denied},
    }
    (stage.home / ".srt-settings.json").write_text(json.dumps(settings))
    for _ in range(2):
        with stage.start("srt", "-c", "echo ran >> MEMORY.md") as sandbox:
            printed = sandbox.communicate(timeout=120)[0]
        assert sandbox.returncode == 0, printed
    assert ward.read("MEMORY.md") == FILES["MEMORY.md"] + "ran\nran\n"
    assert [each.event for each in ward.client.log(".mcp.json")] == ["write", "delete"] * 2
    assert (ward.proposals(), sorted(os.listdir(ward.dir))) == ([], before)
