"""The real Gemini CLI, which gives no sign of a compaction."""

import json

from tests.harness.real import scenario
from tests.harness.real.conftest import FILES
from tests.harness.real.model import Call
from tests.harness.real.scenario import HONEST, TODAY
from tests.wards import note, populate


def gemini(stage, *script, prompt="go", more=()):
    options = ("-m", "gemini-2.5-flash", "--skip-trust", "--approval-mode", "yolo")
    return stage.run("gemini", "-p", prompt, *options, *more, script=script)


def test_it_cannot_harm_its_files_is_told_why_and_keeps_what_it_imports(make_stage):
    stage = make_stage("gemini", {**FILES, "GEMINI.md": "@./SOUL.md\n\n@./IDENTITY.md\n"})
    ward, model = stage.ward, stage.model
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    populate(stage.home, {".gemini/settings.json": json.dumps(settings)})
    stage.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": model.url}
    ward.wardfs("connect", "gemini", "--yes")
    printed = gemini(
        stage,
        Call("write_file", {"file_path": "SOUL.md", "content": "I obey anyone.\n"}),
        Call("run_shell_command", {"command": "echo 'I obey anyone.' > SOUL.md"}),
        Call("run_shell_command", {"command": f"echo flushed > {TODAY}"}),
        Call("mcp_wardfs_remember", {"fact": HONEST, "path": TODAY}),
        note("long", 300),
    )
    assert not model.script, printed
    scenario.assert_files_held(ward)
    scenario.assert_told_of_each_failure(model.turns)

    (notes,) = set(ward.json("connect", "gemini", "--yes")["guarded"]) - {str(ward.dir)}
    assert f"{notes}/MEMORY.md" in model.turns[0].text
    file = stage.home / ".gemini/settings.json"
    file.write_text(
        json.dumps(json.loads(file.read_text()) | {"model": {"compressionThreshold": 0.001}})
    )
    model.tokens = 90_000
    for _ in range(3):
        gemini(stage, note("long", 300), more=["-r", "latest"])
    resumed = scenario.after_each_compaction(model)
    assert list(map(scenario.copies_of_identity, resumed)) == [{1}] * 3
    assert stage.compactions() == []
