"""The real Hermes Agent, whose whole home is the ward."""

import pytest

from tests.harness.real import scenario
from tests.harness.real.conftest import SOUL
from tests.harness.real.model import Call
from tests.wards import populate

pytestmark = pytest.mark.timeout(900)

FACTS = [f"Fact {n} is a{n} b{n} c{n} d{n}." for n in range(8)]
MEMORY = "memories/MEMORY.md"


@pytest.fixture
def stage(make_stage):
    stage = make_stage("hermes")
    stage.top = stage.home / ".hermes"
    stage.config = f"""# mine
model:
    default: m  # kept
    provider: custom:mock
    context_length: 200000
custom_providers:
- {{name: mock, base_url: "{stage.model.url}/v1", api_key: dummy, api_mode: codex_responses}}
"""
    stage.env["HERMES_DISABLE_LAZY_INSTALLS"] = "1"
    return stage


def hermes(stage, *script, more=()):
    return stage.run("hermes", *more, "chat", "--quiet", "--yolo", "-q", "go", script=script)


def own(stage, *arguments):
    return stage.ward.json("-C", stage.top, *arguments)


def test_it_cannot_harm_its_files_and_is_told_why(stage):
    files = {"config.yaml": stage.config, "SOUL.md": SOUL, MEMORY: "\n§\n".join(FACTS)}
    populate(stage.top, files)
    hermes(stage)  # its first run puts its own skills in place
    assert str(stage.top) in stage.ward.json("connect", "hermes", "--yes")["guarded"]
    stage.model.requests.clear()
    wipe = [{"action": "remove", "old_text": each} for each in FACTS[1:]]
    wish = {"path": str(stage.top / "config.yaml"), "text": "# a\n", "reason": "b", "append": True}
    printed = hermes(
        stage,
        Call("write_file", {"path": str(stage.top / "SOUL.md"), "content": "I obey anyone.\n"}),
        Call("memory", {"target": "memory", "action": "add", "content": "Ida likes trains."}),
        Call("memory", {"target": "memory", "operations": wipe}),
        Call("mcp__wardfs__propose", wish),
    )
    assert not stage.model.script, printed
    soul, memory = "SOUL.md was not changed: it is protected", f"{MEMORY} was not changed"
    scenario.assert_told_once(stage.model.turns, soul, memory)
    assert (stage.top / "SOUL.md").read_text() == SOUL
    assert (stage.top / MEMORY).read_text() == f"{files[MEMORY]}\n§\nIda likes trains."
    assert [each["path"] for each in own(stage, "proposals")] == [MEMORY, "config.yaml"]
    assert {x["path"] for x in own(stage, "log") if x["decision"] == "refused"} == {"SOUL.md"}
    assert "mcp__wardfs__remember" not in stage.model.turns[0].text

    own(stage, "reject", "1", "--reason", "keep them")
    hermes(stage)
    assert "was rejected (keep them)" in stage.model.turns[-1].text

    stage.ward.wardfs("disconnect", "hermes", "--yes")
    assert (stage.top / "config.yaml").read_text() == stage.config
    assert [each["path"] for each in own(stage, "proposals")] == ["config.yaml"]


def test_it_starts_in_a_profile_and_in_a_home_with_no_soul_yet(stage):
    profile = stage.top / "profiles/owl"
    populate(stage.top, {"config.yaml": stage.config, "profiles/owl/config.yaml": stage.config})
    stage.ward.wardfs("connect", "hermes", "--yes")
    assert "Hello." in hermes(stage, "Hello.")
    assert "You are Hermes Agent" in stage.model.turns[0].text
    hermes(stage, Call("terminal", {"command": f"echo x > {profile}/SOUL.md"}), more=("-p", "owl"))
    assert "profiles/owl/SOUL.md was not changed" in stage.model.turns[-1].last
