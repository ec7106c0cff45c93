"""What `connect` writes, and that `disconnect` leaves each file as its owner saved it."""

import codecs
import json
import os
import tomllib

import pyjson5
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.wards import populate
from wardfs.errors import BadInput, Refused
from wardfs.harness import jsontext, places, recipes

JSON = """\
{
    // mine
    "theme": "d\u00e4rk \\" // }",

    "hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "mine"}]}]},
    "config": {"mcp_servers": [{"name": "mine"}]} /* the end */
}
"""
TOML = '# mine\nmodel = "d\u00e4rk"\n\n[mcp_servers.mine]\ncommand = "mine"  # keep\n'
PLAIN = '{\n    "config": {\n        "mcp_servers": [{"name": "mine"}]\n    }\n}\n'
YAML = """\
# mine
model:
  default:   "d\u00e4rk"  # keep

plugins:
  enabled:
  - mine
  # - other
mcp_servers:
   mine:
      command: |
        mine

# the end
"""
FILES = {
    "claude-code": {".claude/settings.json": JSON, ".claude.json": JSON},
    "openclaw": {".openclaw/openclaw.json": JSON.replace('"theme"', "theme")},
    "coven-code": {".coven-code/settings.json": PLAIN, ".coven-code/AGENTS.md": "mine\n"},
    "hermes": {".hermes/config.yaml": YAML},
    "codex": {".codex/hooks.json": JSON, ".codex/config.toml": TOML},
    "gemini": {".gemini/settings.json": JSON},
}
SAVES = {
    "clean": str.encode,
    "windows": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "tabs, and no last line end": lambda text: text.replace("    ", "\t").strip().encode(),
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "COVEN", "CODEX", "GEMINI", "OPENCLAW", "HERMES", "WARDFS")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


def rewrites(harness, home, remove=False):
    return recipes.recipe(harness, home, with_mcp=True, remove=remove).rewrites(remove=remove)


def connect(harness, home, remove=False):
    for each in rewrites(harness, home, remove):
        each.carry_out()


def files(home):
    return {str(x.relative_to(home)): x.read_bytes() for x in home.rglob("*") if x.is_file()}


def parsed(file):
    text = file.read_text(encoding="utf-8-sig")
    readers = {".toml": tomllib.loads, ".yaml": yaml.safe_load, ".md": str}
    return readers.get(file.suffix, pyjson5.decode)(text)


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("harness", FILES)
def test_connecting_is_idempotent_and_reversible_to_the_byte(home, harness, save):
    saved = {name: SAVES[save](text) for name, text in FILES[harness].items()}
    if harness == "hermes":  # YAML allows no tabs
        saved = {name: data.replace(b"\t", b"    ") for name, data in saved.items()}
    elif harness == "coven-code":  # and it allows no byte order mark
        saved = {name: data.removeprefix(codecs.BOM_UTF8) for name, data in saved.items()}
    populate(home, saved)
    connect(harness, home)
    for name, before in saved.items():
        after = (home / name).read_bytes()
        assert "wardfs" in str(parsed(home / name))
        assert after.count(b"mine") == before.count(b"mine")
        assert after.count(b"\r\n") == (after.count(b"\n") if save == "windows" else 0)
    assert rewrites(harness, home) == []
    connect(harness, home, remove=True)
    assert files(home) == saved


@pytest.mark.parametrize("harness", FILES)
def test_files_that_it_made_go_again(home, harness):
    connect(harness, home)
    assert files(home).keys() >= FILES[harness].keys()
    connect(harness, home, remove=True)
    assert files(home) == {}


def test_a_symlinked_file_stays_one_and_keeps_its_mode(home):
    populate(home, {"dotfiles/gemini.json": JSON, ".gemini/other": ""})
    (home / "dotfiles/gemini.json").chmod(0o640)
    (link := home / ".gemini/settings.json").symlink_to("../dotfiles/gemini.json")
    connect("gemini", home)
    assert (link.is_symlink(), link.stat().st_mode & 0o777) == (True, 0o640)
    assert "wardfs" in parsed(link)["mcpServers"]


def test_the_hook_of_another_install_is_replaced(home):
    old = {"hooks": [{"type": "command", "command": "/gone/python -P -m wardfs hook gemini"}]}
    populate(home, {".gemini/settings.json": json.dumps({"hooks": {"AfterTool": [old]}})})
    connect("gemini", home)
    (only,) = parsed(home / ".gemini/settings.json")["hooks"]["AfterTool"]
    assert "/gone/" not in str(only)


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"hooks": []}', '{"hooks": {"AfterTool": 1}}', "[" * 99_999, "\udcff"]
)
def test_settings_that_cannot_be_used_are_named_and_left(home, text):
    populate(home, {".gemini/settings.json": text.encode(errors="surrogateescape")})
    with pytest.raises(BadInput, match=r"Nothing was changed: .*settings.json cannot be used"):
        rewrites("gemini", home)


def test_a_file_that_changed_after_it_was_shown_is_left(home):
    (shown,) = rewrites("gemini", home)
    populate(home, {".gemini/settings.json": JSON})
    with pytest.raises(Refused, match="has just changed"):
        shown.carry_out()


def test_coven_code_gets_tools_and_a_paragraph_but_no_hook_in_the_layer_that_takes_servers(home):
    others = {".coven/settings.json": b"{}", ".coven-code/other": b"", ".coven/code/other": b""}
    populate(home, others)
    connect("coven-code", home)
    engines = {".coven-code/settings.json", ".coven/code/settings.json"}
    orders = {each.replace("settings.json", "AGENTS.md") for each in engines}
    assert files(home).keys() - others.keys() == engines | orders
    assert all("wardfs_status" in parsed(home / each) for each in orders)
    assert files(home).items() >= others.items()
    for name in engines:
        said = parsed(home / name)["config"]
        assert list(said) == ["mcp_servers"]
        assert said["mcp_servers"][0].keys() == {"name", "command", "args", "env"}


def test_coven_codes_legacy_symlink_is_one_home(home):
    (home / ".coven/code").mkdir(parents=True)
    (home / ".coven-code").symlink_to(".coven/code")
    assert {each.file.parent for each in rewrites("coven-code", home)} == {home / ".coven/code"}


def test_an_event_that_makes_coven_code_drop_its_settings_is_named(home):
    populate(home, {".coven-code/settings.json": '{"config": {"hooks": {"PreCompact": []}}}'})
    with pytest.raises(BadInput, match="does not know the event PreCompact"):
        rewrites("coven-code", home)


@pytest.mark.parametrize(
    ("text", "cause"), [("{\n// a\n}", "a comment.*line 2"), ("\ufeff{}", "a byte order mark")]
)
def test_syntax_that_makes_coven_code_drop_its_settings_is_named(home, text, cause):
    populate(home, {".coven-code/settings.json": text})
    with pytest.raises(BadInput, match=f"coven-code ignores all of .*, which has {cause}"):
        rewrites("coven-code", home)
    assert rewrites("coven-code", home, remove=True) == []


def test_coven_code_loses_the_hook_that_it_once_got(home):
    hooks = [{"command": "/gone/python -P -m wardfs hook coven-code"}, mine := {"command": "mine"}]
    said = {"config": {"hooks": {"PostModelTurn": hooks}}}
    populate(home, {".coven-code/settings.json": json.dumps(said)})
    connect("coven-code", home)
    assert parsed(home / ".coven-code/settings.json")["config"]["hooks"] == {
        "PostModelTurn": [mine]
    }


@pytest.mark.parametrize(
    ("harness", "variable", "expected"),
    [
        ("claude-code", "HOME", ".claude/projects/-no-such-my-app/memory"),
        ("claude-code", "CLAUDE_CONFIG_DIR", "projects/-no-such-my-app/memory"),
        ("claude-code", "CLAUDE_COWORK_MEMORY_PATH_OVERRIDE", ""),
        ("claude-code", "CLAUDE_CODE_REMOTE_MEMORY_DIR", "projects/-no-such-my-app/memory"),
        ("coven-code", "HOME", ".coven-code/memory"),
        ("coven-code", "HOME", ".coven-code/projects/_no_such_my.app/memory"),
        ("coven-code", "COVEN_HOME", "code/projects/_no_such_my.app/memory"),
        ("coven-code", "COVEN_CODE_HOME", "projects/_no_such_my.app/memory"),
        ("coven-code", "COVEN_CODE_REMOTE_MEMORY_DIR", "projects/_no_such_my.app/memory"),
        ("codex", "CODEX_HOME", "memories"),
    ],
)
def test_the_memory_folder_follows_the_harnesss_variables(
    home, monkeypatch, harness, variable, expected
):
    monkeypatch.setenv(variable, str(home / "set"))
    assert str(home / "set" / expected) in places.memories(harness, "/no/such/my.app")


@pytest.mark.parametrize("save", SAVES)
def test_claude_codes_setting_moves_its_memory(home, save):
    text = '{\n    "autoMemoryDirectory": "~/notes"\n}\n'
    populate(home, {".claude/settings.json": SAVES[save](text)})
    assert places.memories("claude-code", "/") == [str(home / "notes")]


@pytest.mark.parametrize(
    ("variables", "config", "expected"),
    [
        ({}, "{}", [".openclaw/workspace"]),
        ({"OPENCLAW_PROFILE": "work"}, "{}", [".openclaw-work/workspace"]),
        ({"OPENCLAW_STATE_DIR": "~/state"}, "{}", ["state/workspace"]),
        ({"OPENCLAW_WORKSPACE_DIR": "~/w"}, "{}", ["w"]),
        ({}, "{agents: {defaults: {workspace: '~/a'}, list: [{workspace: '~/b'},]}}", ["b"]),
        ({"TOP": "~/t"}, "{agents: {defaults: {workspace: '${TOP}/w'}}}", ["t/w"]),
        (
            {},
            "{agents: {list: [{id: 'main'}, {id: 'Night Owl'}]}}",
            [".openclaw/workspace", ".openclaw/workspace-night-owl"],
        ),
        (
            {},
            "{agents: {defaults: {workspace: '~/w'}, entries: {a: {}, b: {default: true}}}}",
            ["w", "w/a"],
        ),
        (
            {},
            "{agents: {defaults: {workspace: '~/w'}, entries: {a: {}, b: {workspace: '~/b'}}}}",
            ["w/a", "b"],
        ),
        ({}, "{agents: {$include: 'parts/agents.json5'}}", ["a", "b"]),
    ],
)
def test_openclaws_workspaces_are_found(home, monkeypatch, variables, config, expected):
    parts = {
        "parts/agents.json5": "{$include: ['a.json5'], list: [{id: 'b', workspace: '~/b'}]}",
        "parts/a.json5": "{list: [{id: 'a', workspace: '~/a'}]}",
    }
    populate(home / ".openclaw", {"openclaw.json": config, **parts})
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    found = recipes.recipe("openclaw", home, with_mcp=True, remove=False).folders
    assert list(found) == [home / each for each in expected]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("{agents: {$include: 'gone.json5'}}", "names gone.json5, which is no file"),
        ("{agents: {$include: 7}}", "names 7"),
        ("{$include: 'openclaw.json'}", "goes in a circle"),
        ("{agents: {defaults: {workspace: '${UNSET}/w'}}}", "the variable UNSET"),
    ],
)
def test_settings_of_openclaws_that_hide_a_workspace_are_named(home, config, cause):
    populate(home, {".openclaw/openclaw.json": config})
    with pytest.raises(BadInput, match=cause):
        rewrites("openclaw", home)
    if "UNSET" in config:  # which is no bar to disconnecting
        assert rewrites("openclaw", home, remove=True) == []


def test_an_entry_goes_into_the_file_that_openclaw_includes_for_its_section(home):
    main = b"{plugins: {$include: 'plugins.json5'}, mcp: {$include: 'mcp.json5'}}"
    saved = {"openclaw.json": main, "plugins.json5": b'{allow: ["mine"]}', "mcp.json5": b"{}"}
    populate(top := home / ".openclaw", saved)
    connect("openclaw", home)
    assert (top / "openclaw.json").read_bytes() == main
    assert parsed(top / "plugins.json5")["allow"] == ["mine", "wardfs"]
    assert "wardfs" in parsed(top / "mcp.json5")["servers"]
    connect("openclaw", home, remove=True)
    assert files(top) == saved


@pytest.mark.parametrize(
    "text",
    [
        "# only a comment",
        "plugins:\nmcp_servers:\n",
        "plugins:\n  enabled: [a]  # b\n  disabled:\n    - wardfs\nmcp_servers: {}\n",
        '{"model": {"default": "m"}}',
        "---\na: &x {b: 1}\nplugins:\n  other: *x\n",
    ],
)
def test_hermess_settings_take_the_entries_in_any_style(home, text):
    populate(home, {".hermes/config.yaml": text})
    connect("hermes", home)
    said = parsed(home / ".hermes/config.yaml")
    assert (said["plugins"]["enabled"][-1], said["plugins"].get("disabled")) == ("wardfs", None)
    assert said["mcp_servers"]["wardfs"]["args"][-1] == "hermes"


@pytest.mark.parametrize("text", ["a: [", "- a", "a: &x\n  enabled: [b]\n<<: {plugins: *x}\n"])
def test_settings_of_hermess_that_cannot_be_changed_are_named(home, text):
    populate(home, {".hermes/config.yaml": text})
    with pytest.raises(BadInput, match=r"config.yaml cannot be used"):
        rewrites("hermes", home)


WORDS = st.text('ab"\\/*,]} \n', max_size=3)
VALUES = st.recursive(
    st.none() | WORDS, lambda x: st.lists(x, max_size=3) | st.dictionaries(WORDS, x, max_size=3)
)
OBJECTS = st.dictionaries(WORDS, VALUES, max_size=3)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(OBJECTS, OBJECTS, st.sampled_from([None, 2]))
def test_any_json_text_can_be_changed_into_any_value(old, new, indent):
    assert json.loads(jsontext.changed(json.dumps(old, indent=indent), new)) == new
