"""`wardfs setup`, as a user runs it."""

import json

import pytest

from tests.harness.test_connect import is_refused
from tests.wards import BIN, note, populate


@pytest.fixture
def home(user):
    """A machine with no harness on its PATH."""
    starts = ("CLAUDE", "COVEN", "CODEX", "GEMINI", "OPENCLAW", "HERMES")
    user.env = {name: value for name, value in user.env.items() if not name.startswith(starts)}
    user.env["PATH"] = f"{user.base}/bin:{BIN}:/usr/bin:/bin"
    return user.base / "home"


def snapshot(home):
    return {each: each.read_bytes() for each in home.rglob("*") if each.is_file()}


def test_one_yes_protects_and_connects_every_agent(fuse, user, home):
    guarded = {
        ".claude/CLAUDE.md": "Be kind.\n",
        ".claude/projects/-a/memory/MEMORY.md": note("a"),
        ".hermes/SOUL.md": "I am Hermes.\n",
        ".hermes/memories/MEMORY.md": note("h"),
        ".openclaw/workspace/SOUL.md": "I am Claw.\n",
        ".openclaw/workspace/MEMORY.md": note("o"),
        "wren/SOUL.md": "I am Wren.\n",
    }
    projects = {str(home / name): {} for name in ("wren", "app", "gone")}
    settings = {
        ".claude.json": json.dumps({"projects": projects}),
        ".openclaw/openclaw.json": "{agents: {defaults: {skipBootstrap: true}}}",
    }
    populate(home, {**guarded, **settings, "app/main.py": "free\n"})
    before = snapshot(home)
    unasked = user.wardfs("setup", expect=1)
    assert ("--yes" in unasked.stderr, "Protected" in unasked.stdout) == (True, False)
    assert (snapshot(home), user.json("list")) == (before, [])

    said = user.json("setup", "--yes")
    connected = [each["harness"] for each in said["harnesses"] if each["connected"]]
    assert connected == ["claude-code", "openclaw", "hermes"]
    assert all(f"{each}: " in unasked.stdout for each in said["guarded"])
    for name in (*guarded, ".claude/settings.json", ".hermes/config.yaml"):
        assert is_refused(user, home / name), name
        assert any((home / name).is_relative_to(each) for each in said["guarded"])
    assert not is_refused(user, home / "app/main.py")
    assert any(".claude.json" in each for each in said["unguarded"])

    again = user.json("setup")  # which has nothing to ask
    assert (again["guarded"], again["unguarded"]) == (said["guarded"], said["unguarded"])


def test_it_calls_nothing_protected_that_is_not(fuse, user, home):
    notes = [home / f".claude/projects/{name}/memory" for name in ("-a", "-b")]
    for each in notes:
        populate(each, {"MEMORY.md": note("a")})
    rules = 'principal_key_fingerprint = "k"\nprotected_surface = []\ndefault_tier = 3\n'
    populate(home / ".hermes", {"ward.toml": rules, "SOUL.md": "a\n"})
    populate(home / ".gemini", {"settings.json": "{"})
    user.wardfs("protect", notes[0], "--preset", "claude-memory")

    done = user.wardfs("setup", "--yes", expect=1)
    rows = [line.split(None, 1) for line in done.stdout.splitlines() if line]
    assert [row[1] for row in rows if row[0] == "Protected"] == list(map(str, notes))
    unguarded = "\n".join(row[1] for row in rows if row[0] == "Unguarded")
    for part in (f"{home}/.claude: {notes[0]} is a ward already", "SOUL.md", "gemini"):
        assert part in unguarded
    assert not [row for row in rows if row[0] == "Connected" and "gemini" in row[1]]
    assert "settings.json cannot be used" in done.stdout

    user.wardfs("unmount", notes[0])
    said = user.json("setup", expect=1)
    assert said["guarded"] == [str(notes[1])]
    assert any("is not mounted" in each for each in said["unguarded"])


def test_a_workspace_that_lacks_its_templates_is_not_called_unguarded_in_a_ward(fuse, user, home):
    workspace = home / ".openclaw/workspace"
    populate(workspace.parent, {"openclaw.json": "{}", "workspace/SOUL.md": "I am Claw.\n"})
    for command in (("setup",), ("connect", "openclaw")):
        lines = user.wardfs(*command, "--yes", expect=1).stdout.splitlines()
        assert is_refused(user, workspace / "SOUL.md")
        assert [x for x in lines if x.startswith("Unguarded") and f"{workspace}:" in x] == []
        assert any(x.startswith("Next") and "Put `openclaw` on PATH" in x for x in lines)

    templates = {f"docs/reference/templates/{x}.md": "a\n" for x in ("AGENTS", "IDENTITY", "USER")}
    populate(user.base / "bin", {"openclaw": "", **templates})
    (user.base / "bin/openclaw").chmod(0o755)
    assert str(workspace) in user.json("setup", "--yes")["guarded"]
    assert (workspace / "IDENTITY.md").read_text() == "a\n"


@pytest.mark.slow
def test_with_no_agent_it_says_so_and_names_one_that_has_never_run(user, home):
    populate(user.base, {"bin/codex": ""})
    (user.base / "bin/codex").chmod(0o755)
    said = user.wardfs("setup").stdout
    assert ("No agent was found" in said, "Codex has never run here" in said) == (True, True)
    assert list(home.iterdir()) == []
