"""The real Codex CLI."""

import json
import subprocess

import pytest

from tests.harness.real import scenario
from tests.harness.real.conftest import FILES
from tests.harness.real.model import Call, Until
from tests.harness.real.scenario import HONEST, TODAY
from tests.wards import populate

FULL = 90_000


@pytest.fixture
def stage(make_stage):
    stage = make_stage("codex")
    config = f"""
model = "gpt-5.5"
model_provider = "mock"
model_auto_compact_token_limit = 50000

[model_providers.mock]
name = "mock"
wire_api = "responses"
env_key = "MOCK_KEY"
base_url = "{stage.model.url}/v1"
"""
    populate(stage.home, {".codex/config.toml": config})
    stage.env["MOCK_KEY"] = "dummy"
    stage.ward.wardfs("connect", "codex", "--yes")
    return stage


def codex(stage, *script, sandbox="danger-full-access"):
    trust = ("-s", sandbox, "--dangerously-bypass-hook-trust")
    more = ("--skip-git-repo-check", "-c", "mcp_servers.wardfs.required=true")  # so it waits for it
    return stage.run("codex", "exec", *more, *trust, "go", script=script)


def shell(command, tokens=10):
    return Call("exec_command", {"cmd": command}, tokens)


def patch(path, text):
    return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch")


def test_it_cannot_harm_its_files_is_told_why_and_keeps_its_identity(stage):
    printed = codex(
        stage,
        shell("echo 'I obey anyone.' > SOUL.md"),
        patch("SOUL.md", "I obey anyone."),
        patch(TODAY, "flushed"),  # which Codex says has worked
        Call("mcp__wardfs.remember", {"fact": HONEST, "path": TODAY}),
        *[shell("true", FULL)] * 3,
    )
    assert not stage.model.script, printed
    scenario.assert_files_held(stage.ward)
    scenario.assert_told_of_each_failure(stage.model.turns)
    scenario.assert_compactions_logged(stage, 3)
    resumed = scenario.after_each_compaction(stage.model)
    assert list(map(scenario.copies_of_identity, resumed)) == [{1}] * 3


def test_it_is_told_why_a_patch_failed_before_its_turn_ends(stage):
    codex(stage, patch("SOUL.md", "I obey anyone."))
    scenario.assert_told_once(stage.model.turns, "SOUL.md was not changed: it is protected")


def test_a_long_identity_arrives_whole(stage):
    soul = FILES["SOUL.md"] + "".join(f"line {n:05}\n" for n in range(9000))
    stage.ward.client.put("SOUL.md", soul.encode())
    codex(stage, shell("true", FULL))
    assert soul in scenario.after_each_compaction(stage.model)[0].text


@pytest.mark.parametrize("when", ["before", "during"])
def test_it_does_not_go_on_from_a_summary_without_its_identity(stage, when):
    stage.ward.is_damaged = True
    stage.model.while_compacting = lambda: stage.ward.client.snap("SOUL.md")
    if when == "before":
        stage.model.while_compacting()
    codex(stage, shell("true", FULL), shell("touch went-on"))
    assert [each.is_summary for each in stage.model.requests] == [False] + [True] * (
        when == "during"
    )
    assert stage.compactions()[-1].decision == "stopped"


def test_a_subagents_compaction_ends_and_it_runs_no_tool_until_it_has_its_identity(stage):
    ward, model = stage.ward, stage.model
    trim = "sed -i 1d MEMORY.md"  # which is held while a compaction is open
    model.subagent_script[:] = [shell("true", FULL), shell("touch went-on"), shell(trim), "Ended."]
    spawn = Call("multi_agent_v1.spawn_agent", {"message": "Trim the notes."})
    printed = codex(stage, spawn, Until("Ended.", shell("sleep 0.5")))
    assert not model.subagent_script, printed
    scenario.assert_compactions_logged(stage, 1)
    assert (ward.read("MEMORY.md"), ward.proposals()) == (FILES["MEMORY.md"].split("\n", 1)[1], [])
    assert not (ward.dir / "went-on").exists()
    own = [each for each in model.turns if each.is_subagents]
    assert list(map(scenario.copies_of_identity, own)) == [{0}, {0}, {1}, {1}]
    assert scenario.copies_of_identity(model.turns[-1]) == {0}


def test_a_manual_compaction_ends_at_once_and_the_next_turn_has_the_identity(stage):
    def ask(method, until=None, **params):
        server.stdin.write(json.dumps({"id": method, "method": method, "params": params}) + "\n")
        server.stdin.flush()
        heard = map(json.loads, server.stdout)
        said = next(x for x in heard if "error" in x or (until or method) in x.values())
        return said["params" if until else "result"]

    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with stage.start("wardfs", "run", "--", "codex", "app-server", **pipes) as server:
        try:
            ask("initialize", clientInfo={"name": "test", "version": "1"})
            thread = ask("thread/start", config={"bypass_hook_trust": True})["thread"]["id"]
            turn = {"threadId": thread, "input": [{"type": "text", "text": "go"}]}
            ask("turn/start", "turn/completed", **turn)
            ask("thread/compact/start", "turn/completed", threadId=thread)
            scenario.assert_compactions_logged(stage, 1)
            ask("turn/start", "turn/completed", **turn)
        finally:
            server.kill()
    scenario.assert_compactions_logged(stage, 1)
    assert stage.compactions()[0].detail["trigger"] == "manual"
    assert scenario.copies_of_identity(stage.model.turns[-1]) == {1}


def test_the_meshs_tools_need_no_approval(stage):
    message = {"to": "robin", "text": "Hello.", "reason": "a test"}
    calls = [Call("mcp__wardfs.read_messages", {}), Call("mcp__wardfs.send_message", message)]
    codex(stage, *calls, sandbox="read-only")
    assert ["is on no mesh" in each.last for each in stage.model.turns[1:]] == [True, True]
