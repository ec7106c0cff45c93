"""The presets cover the table of harnesses, and `protect` picks the one that fits."""

import subprocess
import sys

import pytest

from tests.policy.samples import loaded
from tests.wards import populate
from wardfs.harness_table import HARNESSES
from wardfs.policy import PRESETS, Tier, preset, presets
from wardfs.policy.globs import example, expand
from wardfs.policy.upgrade import upgraded

# Each was once a way to give a harness orders with no review.
OBEYED = """AGENTS.override.md .gemini/.env .gemini/system.md CLAUDE.local.md .claude/CLAUDE.md
    .claude/rules/a.md .claude/commands/a.md .claude/agents/a.md .claude/skills/a/SKILL.md .env
    .agents/skills/a/SKILL.md src/a/CLAUDE.md .codex/skills/a/SKILL.md BOOT.md hooks/a/handler.js
    .coven-code/plugins/a/plugin.json .git/hooks/pre-commit""".split()  # noqa: SIM905


def policy(name):
    return loaded(preset(name, "k").decode())


def examples(*globs):
    return [example(pattern) for glob in globs for pattern in expand(glob)]


@pytest.mark.parametrize("harness", HARNESSES.values(), ids=list(HARNESSES))
def test_the_presets_cover_each_row(harness):
    for name, files in (("default", harness.in_workspace), (harness.home_preset, harness.in_home)):
        rule = policy(name).rule
        obeyed = examples(*files.instructions, *files.runs)
        assert [path for path in obeyed if rule(path).tier > Tier.REVIEWED] == []
        memory = examples(*files.memory, *files.capped_memory)
        notes = [path if path.endswith(".md") else f"{path}.md" for path in memory]
        assert [path for path in notes if rule(path).keep is None] == []
        assert [x for x in examples(*files.agenda) if rule(x).tier is not Tier.LOGGED] == []
        state = set(examples(*files.state)) - set(files.state_keys)
        assert [path for path in state if rule(path).guarded] == []
        assert {path: rule(path).state_keys for path in files.state_keys} == files.state_keys


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_reviews_the_hooks_of_git_and_has_the_keys_for_fewer_decisions(name):
    found = policy(name)
    assert found.rule(".git/hooks/pre-push").tier is Tier.REVIEWED
    assert not found.rule(".git/hooks/pre-push.sample").guarded
    assert (found.settings.allow_placeholders, found.settings.preset) == (True, name)
    assert found.settings.allow_approved_texts == (name == "repo")


def test_the_first_release_keeps_its_verdicts_until_it_is_upgraded():
    old = presets.released("default", 1, "k").replace(b"keep = 0.75", b"keep = 0.9")
    assert all(loaded(old.decode()).rule(path).tier > Tier.REVIEWED for path in OBEYED)
    for new in (loaded(upgraded(old).decode()), policy("default"), policy("strict")):
        assert [path for path in OBEYED if new.rule(path).tier is not Tier.REVIEWED] == []
    assert loaded(upgraded(old).decode()).rule("MEMORY.md").keep == 0.9


@pytest.mark.parametrize(
    ("name", "path", "tier"),
    [
        ("default", "memory/claude.md", 2),
        ("default", "project/.coven-code/AGENTS.md", 3),
        ("repo", "hooks/useThing.ts", 3),
        ("repo", "hooks/greet/HOOK.md", 1),
        ("repo", "src/AGENTS.md", 2),
        ("repo", ".claude/worktrees/a/.claude/settings.json", 1),
        ("hermes", "SOUL.md", 0),
        ("hermes", "profiles/work/config.yaml", 1),
        ("hermes", "sessions/a.json", 3),
        ("letta", "system/persona.md", 2),
        ("letta", ".letta/config.json", 1),
        ("letta-home", "agents/a/memory/.git/hooks/pre-commit", 1),
        ("claude-home", "projects/a/session.jsonl", 3),
        ("claude-home", ".credentials.json", 3),
        ("openclaw-home", "workspace-work/SOUL.md", 0),
        ("openclaw-home", "workspace/skills/a/SKILL.md", 1),
        ("coven-home", "code/settings.json", 1),
    ],
)
def test_where_the_presets_draw_their_lines(name, path, tier):
    assert policy(name).rule(path).tier == tier


@pytest.mark.parametrize(
    ("folder", "names", "expected"),
    [
        ("a", "config.yaml memories/MEMORY.md", "hermes"),
        (".hermes", "", "hermes"),
        ("moved", "", "codex-home"),
        ("a", "system/persona.md .letta/config.json", "letta"),
        (".claude", "CLAUDE.md", "claude-home"),
        ("a", "projects/p/memory/MEMORY.md settings.json CLAUDE.md", "claude-home"),
        ("a", "config.yaml system/a.md projects/a", "default"),
        ("a", "IDENTITY.md SOUL.md config.yaml memories/a.md", "default"),
        ("a", ".git/HEAD CLAUDE.md .letta/settings.json", "default"),
    ],
)
def test_a_folder_that_is_plainly_a_harnesss_gets_its_preset(
    tmp_path, monkeypatch, folder, names, expected
):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "moved"))
    populate(tmp_path / folder, dict.fromkeys(names.split(), "x"))
    assert presets.fitting(tmp_path / folder) == expected


def test_the_table_imports_nothing_that_would_slow_a_hook():
    script = "import os, sys; had = {*sys.modules}; import wardfs.harness_table; "
    script += "print(*sorted({*sys.modules} - had))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout == b"wardfs wardfs.harness_table\n"
