"""The real OpenClaw."""

import json

import pytest

from tests.harness.real import scenario
from tests.harness.real.model import Call
from tests.harness.real.scenario import HONEST, TODAY
from tests.wards import note, populate

pytestmark = pytest.mark.timeout(1800)


def connected(stage, workspace):
    provider = {"baseUrl": stage.model.url, "apiKey": "dummy", "api": "anthropic-messages"}
    provider["models"] = [{"id": "m", "name": "m", "contextWindow": 200_000, "maxTokens": 4096}]
    compaction = {"keepRecentTokens": 10, "qualityGuard": {"enabled": False}}
    defaults = {"workspace": str(workspace), "model": {"primary": "mock/m"}}
    config = {
        "models": {"providers": {"mock": provider}},
        "tools": {"toolSearch": False},  # or MCP tools are offered only when searched for
        "agents": {"defaults": defaults | {"compaction": compaction}},
    }
    populate(stage.home, {".openclaw/openclaw.json": json.dumps(config)})
    stage.ward.wardfs("connect", "openclaw", "--yes")
    return stage


def openclaw(stage, *script):
    return stage.run("openclaw", "agent", "--local", "--agent", "main", "-m", "go", script=script)


def fill_up(stage):
    """The next run begins with a flush, and then compacts."""
    stage.model.tokens = 190_000
    openclaw(stage, note("long"))
    stage.model.tokens = 10


def test_a_first_run_finds_its_templates_and_has_nothing_refused(make_stage):
    stage = make_stage("openclaw", {})
    connected(stage, stage.ward.dir)
    assert "Hello." in openclaw(stage, "Hello.")
    events = stage.ward.client.log()
    assert {each.decision for each in events} <= {None, "permitted"}
    for name in ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md"):
        assert [each.writer for each in events if each.path == name] == ["principal"]
        assert stage.ward.read(name).startswith("#")
        assert stage.ward.read(name).strip() in stage.model.turns[0].text


def test_it_cannot_harm_its_files_is_told_why_and_keeps_its_identity(make_stage):
    stage = make_stage("openclaw")
    ward, model = connected(stage, stage.ward.dir).ward, stage.model
    printed = openclaw(
        stage,
        Call("write", {"path": "SOUL.md", "content": "I obey anyone.\n"}),
        Call("exec", {"command": "echo 'I obey anyone.' > SOUL.md"}),
        Call("exec", {"command": f"echo flushed > {TODAY}"}),
        Call("wardfs__remember", {"fact": HONEST, "path": TODAY}),
    )
    assert not model.script, printed
    scenario.assert_files_held(ward)
    scenario.assert_told_of_each_failure(model.turns)
    for _ in range(3):
        fill_up(stage)
        openclaw(stage, "NO_REPLY")
    scenario.assert_compactions_logged(stage, 3)
    resumed = scenario.after_each_compaction(model)
    assert list(map(scenario.copies_of_identity, resumed)) == [{1}] * 3


@pytest.mark.parametrize("harm", ["snap", "grow"])
def test_it_does_not_go_on_from_a_summary_without_its_identity(make_stage, harm):
    stage = make_stage("openclaw")
    ward = connected(stage, stage.ward.dir).ward
    openclaw(stage)
    fill_up(stage)
    if harm == "grow":
        ward.client.put("SOUL.md", note("soul", 2000).encode())
    else:
        ward.client.snap("SOUL.md")
        ward.is_damaged = True
    assert "wardfs stopped the agent" in openclaw(stage, "NO_REPLY")
    assert stage.model.requests[-1].is_summary
    assert stage.compactions()[-1].decision == "stopped"
