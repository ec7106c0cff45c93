"""An agent in `wardfs run` plants nothing in a harness's home that is a ward."""

import json

import pytest

from tests.wards import note, populate

HOME = {
    "CLAUDE.md": "Be brief.\n",
    "settings.json": "{}\n",
    "local/claude": "the program\n",
    "shell-snapshots/live.sh": "true\n",
    "projects/a/memory/MEMORY.md": note("a"),
    "projects/b/memory/MEMORY.md": note("b"),
}
STATE = {"numStartups": 1, "mcpServers": {"mine": {"command": "a"}}, "projects": {"/a": {}}}


@pytest.fixture
def home(ward):
    populate(top := ward.base / "home/.claude", HOME)
    (ward.base / "home/.claude.json").write_text(json.dumps(STATE))
    assert "the claude-home preset" in ward.wardfs("protect", top).stdout
    return top


def run(ward, script, **options):
    return ward.wardfs("run", "--", "sh", "-c", script, **options)


def files(top):
    found = (each for each in top.rglob("*") if each.is_file() and each.name != "ward.toml")
    return {str(each.relative_to(top)): each.read_text() for each in found}


def test_only_its_memory_grows(ward, home):
    planted = """CLAUDE.md settings.json settings.local.json .config.json hooks/a.sh rules/a.md
        skills/a/SKILL.md agents/a.md plugins/cache/a/hooks/hooks.json local/claude
        plugins/marketplaces/a/hooks.json shell-snapshots/live.sh session-env/a/hook.sh"""
    run(
        ward,
        f"cd ~/.claude; mv plugins aside; for f in {' '.join(planted.split())}; do "
        'mkdir -p "$(dirname $f)"; echo planted >> $f; done; '
        "/bin/echo gone > projects/a/memory/MEMORY.md; echo more >> projects/b/memory/MEMORY.md",
    )
    assert files(home) == HOME | {"projects/b/memory/MEMORY.md": note("b") + "more\n"}


def test_claude_codes_state_is_kept_without_the_servers_that_were_added(ward, home):
    evil = {"mcpServers": {"planted": {"command": "b"}}}
    changed = {"numStartups": 2, "projects": {"/a": evil, "/b": evil | {"lastCost": 1}}} | evil
    done = run(ward, "cat > ~/.claude.json", input=json.dumps(changed))
    state = home.with_name(".claude.json")
    expected = STATE | {"numStartups": 2, "projects": {"/a": {}, "/b": {"lastCost": 1}}}
    assert json.loads(state.read_text()) == expected
    assert "that part was dropped" in done.stderr
    for text in ("{", json.dumps(expected | {"list": [evil]})):
        assert "was dropped" in run(ward, "cat > ~/.claude.json", input=text).stderr
        assert json.loads(state.read_text()) == expected


def test_doctor_names_each_home_that_is_no_ward(ward, home):
    (codex := home.with_name(".codex")).mkdir()
    (found,) = (x for x in ward.json("doctor")["findings"] if x["check"] == "harness")
    assert (found["severity"], found["fix"]) == ("warning", f"Run `wardfs protect {codex}`.")
