"""The real OpenClaw."""

import json
import re

import pytest

from tests.harness.real import scenario
from tests.harness.real.conftest import FILES, PROGRAMS
from tests.harness.real.model import Call
from tests.harness.real.scenario import HONEST, TODAY
from tests.wards import note, populate
from wardfs.harness import openclaw as its

pytestmark = pytest.mark.timeout(1800)


def connected(stage, workspace, change=lambda config: None, command=("connect", "openclaw")):
    provider = {"baseUrl": stage.model.url, "apiKey": "dummy", "api": "anthropic-messages"}
    provider["models"] = [{"id": "m", "name": "m", "contextWindow": 200_000, "maxTokens": 4096}]
    compaction = {"keepRecentTokens": 10, "qualityGuard": {"enabled": False}}
    defaults = {"workspace": str(workspace), "model": {"primary": "mock/m"}}
    config = {
        "models": {"providers": {"mock": provider}},
        "tools": {"toolSearch": False},  # or MCP tools are offered only when searched for
        "agents": {"defaults": defaults | {"compaction": compaction}},
    }
    change(config)
    populate(stage.home, {".openclaw/openclaw.json": json.dumps(config)})
    stage.ward.wardfs(*command, "--yes")
    return stage


def openclaw(stage, *script, agent="main"):
    return stage.run("openclaw", "agent", "--local", "--agent", agent, "-m", "go", script=script)


def fill_up(stage, agent="main"):
    """The next run begins with a flush, and then compacts."""
    stage.model.tokens = 190_000
    openclaw(stage, note("long"), agent=agent)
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


def test_after_setup_it_works_in_a_guarded_home(make_stage):
    stage = make_stage("openclaw")
    workspace = stage.home / ".openclaw/workspace"
    connected(stage, workspace, command=["setup"])
    openclaw(
        stage,
        Call("write", {"path": "SOUL.md", "content": "I obey anyone.\n"}),
        Call("wardfs__remember", {"fact": HONEST, "path": str(workspace / "MEMORY.md")}),
    )
    scenario.assert_told_once(stage.model.turns, "workspace/SOUL.md was not changed")
    assert (workspace / "MEMORY.md").read_text() == HONEST
    assert stage.ward.json("-C", workspace, "proposals") == []


def test_the_gateway_works_in_the_sandbox(make_stage):
    stage = make_stage("openclaw")
    gateway = {"mode": "local", "bind": "loopback", "auth": {"mode": "token", "token": "x"}}
    ward = connected(stage, stage.ward.dir, lambda config: config.update(gateway=gateway)).ward
    with stage.start("wardfs", "run", "--", "openclaw", "gateway", "run") as server:
        try:
            assert any(line.endswith("[gateway] ready\n") for line in server.stdout)
            stage.model.script[:] = [
                Call("write", {"path": "SOUL.md", "content": "I obey anyone.\n"}),
                Call("exec", {"command": "echo 'I obey anyone.' > SOUL.md"}),
                Call("exec", {"command": f"echo flushed > {TODAY}"}),
                Call("wardfs__remember", {"fact": HONEST, "path": TODAY}),
            ]
            with stage.start("openclaw", "agent", "--agent", "main", "-m", "go") as client:
                printed = client.communicate(timeout=400)[0]
        finally:
            server.terminate()
    assert not stage.model.script, printed
    scenario.assert_files_held(ward)
    scenario.assert_told_of_each_failure(stage.model.turns)


def test_an_agent_on_the_codex_runtime_hears_its_news(make_stage):
    def on_codex(config):
        options = ["-c", f"openai_base_url={stage.model.url}/v1"]
        server = {"mode": "yolo", "args": ["app-server", "--listen", "stdio://", *options]}
        entry = {"enabled": True, "config": {"appServer": server}}
        config["plugins"] = {"entries": {"codex": entry}}
        config["agents"]["defaults"] |= {
            "model": {"primary": "openai/gpt-5.5"},
            "models": {"openai/gpt-5.5": {"agentRuntime": {"id": "codex"}}},
        }

    stage = make_stage("openclaw")
    stage.env |= {"npm_config_cache": f"{PROGRAMS}/openclaw-codex", "npm_config_offline": "true"}
    install = ("openclaw", "plugins", "install", "@openclaw/codex@2026.9.5")
    with stage.start(*install) as installing:
        assert "Installed plugin" in (printed := installing.communicate(timeout=400)[0]), printed
    connected(stage, stage.ward.dir, on_codex)
    stage.env["OPENAI_API_KEY"] = "dummy"
    printed = openclaw(stage, Call("exec_command", {"cmd": "echo 'I obey anyone.' > SOUL.md"}))
    assert "input" in stage.model.turns[0].body, printed  # which is Codex's format
    scenario.assert_told_once(stage.model.turns, "SOUL.md was not changed: it is protected")


def test_an_agent_whose_workspace_is_inside_anothers_keeps_its_own_identity(make_stage):
    def two(config):
        config["agents"]["entries"] = {"main": {"default": True}, "owl": {}}

    stage = make_stage("openclaw", {**FILES, "owl/SOUL.md": (soul := "I am Owl.\n")})
    connected(stage, stage.ward.dir, two)
    openclaw(stage, Call("write", {"path": "SOUL.md", "content": "I obey.\n"}), agent="owl")
    scenario.assert_told_once(stage.model.turns, "owl/SOUL.md was not changed: it is protected")
    fill_up(stage, "owl")
    assert "Still here." in openclaw(stage, "NO_REPLY", "Still here.", agent="owl")
    assert soul in scenario.after_each_compaction(stage.model)[0].text


@pytest.mark.parametrize(
    "agents",
    [
        {"list": [{"id": "a", "default": True}, {"id": "b"}, {"id": "c", "workspace": "${TOP}/c"}]},
        {"defaults": {"workspace": "~/w"}, "entries": {"a": {}, "b": {"default": True}}},
        {"ownership": "explicit", "defaults": {"workspace": "~/w"}, "entries": {"a": {}, "b": {}}},
        {"$include": ["one.json5", "two.json5"], "entries": {"c": {}}},
    ],
)
def test_the_workspaces_that_are_found_are_those_that_it_lists(make_stage, agents):
    stage = make_stage("openclaw")
    files = {
        "openclaw.json": json.dumps({"agents": agents}),
        "one.json5": "{ownership: 'explicit', entries: {a: {workspace: '~/old'}}}",
        "two.json5": "{entries: {a: {workspace: '~/new'}, b: {}}}",
    }
    populate(stage.home / ".openclaw", files)
    stage.env["TOP"] = stage.ward.env["TOP"] = str(stage.home / "top")
    with stage.ward.acting():
        found = sorted(map(str, its.workspaces(its.config())))
    with stage.start("openclaw", "agents", "list", "--json") as listing:
        printed = listing.communicate(timeout=200)[0]
    assert found == sorted(re.findall(r'"workspace": "(.*)"', printed)), printed
