"""The presets, the manual's examples and the public names."""

import re
import tomllib

import pytest

import wardfs.policy
from tests.shared import REPO
from wardfs.errors import BadInput
from wardfs.policy import PRESETS, Limits, Tier, load, preset

DEFAULT = {
    (Tier.PROTECTED, None): "SOUL.md IDENTITY.md ward.toml",
    (Tier.REVIEWED, None): """AGENTS.md USER.md TOOLS.md HEARTBEAT.md CLAUDE.md GEMINI.md
        skills/a/run.py .mcp.json .claude/settings.json .claude/settings.local.json
        .claude/hooks/a.sh .codex/config.toml .codex/hooks.json .gemini/settings.json
        .coven-code/settings.json""",
    (Tier.LOGGED, 0.75): """MEMORY.md DREAMS.md memory/2026-03-02.md .coven-code/AGENTS.md
        memory/a/NOTES.MD memory/a.Txt memory/a.jsonl memory/a.markdown""",
    (
        Tier.LOGGED,
        None,
    ): "README.md BOOTSTRAP.md memory/state.json memory/2026-03-02.json memory/a.lock",
    (Tier.FREE, None): "src/README.md main.py .git/HEAD memory/index.sqlite",
}


def verdict(name, path):
    rule = load(preset(name, "SHA256:k")).rule(path)
    return rule.tier, rule.keep


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_a_strictly_valid_file_for_the_coven_daemon(name):
    fingerprint = 'SHA256:a+/"$b\\'
    data = preset(name, fingerprint)
    raw = tomllib.loads(data.decode())
    assert load(data, strict=True).dialect == "B"
    assert raw["principal_key_fingerprint"] == fingerprint
    assert raw["protected_surface"] == [s["path"] for s in raw["surface"] if s["tier"] == 0]
    assert "ward.toml" in raw["protected_surface"]


def test_the_commented_limits_are_the_defaults():
    data = preset("default", "k").replace(b"# max_", b"max_")
    assert sum(key.startswith("max_") for key in tomllib.loads(data.decode())["wardfs"]) == 5
    assert load(data, strict=True).limits == Limits()


@pytest.mark.parametrize("expected", DEFAULT)
def test_the_default_preset_sorts_a_workspace(expected):
    assert {verdict("default", path) for path in DEFAULT[expected].split()} == {expected}


def test_the_default_preset_leaves_code_folders_alone():
    policy = load(preset("default", "k"))
    assert all(map(policy.leads_to_surface, ["", "memory", "memory/x", "skills/a/b", ".claude"]))
    assert not any(map(policy.leads_to_surface, [".git/objects", "node_modules", "src"]))


def test_strict_differs_from_default_only_in_reviewing_memory():
    paths = " ".join(DEFAULT.values()).split()
    assert [p for p in paths if verdict("strict", p) != verdict("default", p)] == ["MEMORY.md"]
    assert verdict("strict", "MEMORY.md") == (Tier.REVIEWED, None)


@pytest.mark.parametrize("note", ["MEMORY.md", "identity.md", "team/build.md"])
def test_claude_memory_keeps_every_note(note):
    assert verdict("claude-memory", note) == (Tier.LOGGED, 0.75)


def test_an_unknown_preset_is_told_the_choices():
    with pytest.raises(BadInput, match="default, claude-memory, strict"):
        preset("lax", "k")


def test_the_manuals_examples_load():
    page = (REPO / "docs/reference/ward-toml.md").read_text()
    examples = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    first, second, *additions = examples
    whole = ["\n".join([first, *additions]), second]
    assert [load(text.encode(), strict=True).dialect for text in whole] == ["B", "A"]


def test_the_public_names_are_pinned():
    assert " ".join(wardfs.policy.__all__) == (
        "MAX_POLICY_BYTES POLICY_FILE PRESETS Limits Policy PolicyError Rule Tier load preset"
    )
