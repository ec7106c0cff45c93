"""The real Codex CLI."""

import pytest

from tests.harness.real import scenario
from tests.harness.real.conftest import FILES
from tests.harness.real.model import Call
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


def codex(stage, *script):
    trust = ("-s", "danger-full-access", "--dangerously-bypass-hook-trust")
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
