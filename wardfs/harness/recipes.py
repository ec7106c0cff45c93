"""For each harness: the hooks that it really fires, its MCP entry, and what to guard."""

import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

from wardfs.errors import BadInput
from wardfs.harness import interlock, openclaw, places, settings
from wardfs.harness.settings import Rewrite, Setting
from wardfs.text import visible

# -P, since the harness starts it in a folder where the familiar can put modules.
_WARDFS = [sys.executable, "-P", "-m", "wardfs"]
_SECONDS = 60
_WORKSPACE_SIGNS = ("SOUL.md", "IDENTITY.md", "ward.toml")
_COVEN_CODE_EVENTS = {
    *("PreToolUse", "PostToolUse", "Stop", "PostModelTurn", "UserPromptSubmit", "Notification")
}


@dataclass(slots=True)
class Recipe:
    entries: dict[Path, list[Setting]]
    folders: dict[Path, str]  # with the preset for each
    unguarded: list[str]
    next_steps: list[str] = field(default_factory=list)
    files: dict[Path, bytes] = field(default_factory=dict)  # wholly ours

    def rewrites(self, *, remove: bool) -> list[Rewrite]:
        own = [
            Rewrite(f, settings.content(f), None if remove else b) for f, b in self.files.items()
        ]
        shared = [settings.rewrite(f, each, remove=remove) for f, each in self.entries.items()]
        found = [*shared, *own] if remove else [*own, *shared]  # never a setting with no file
        return [each for each in found if each.before != each.after]


def recipe(harness: str, cwd: Path, *, with_mcp: bool, remove: bool) -> Recipe:
    home = Path(places.home(harness))
    server = {"command": _WARDFS[0], "args": [*_WARDFS[1:], "mcp", harness]}

    def mcp(*keys: str) -> list[Setting]:
        return [Setting((*keys, "wardfs"), server)] if with_mcp or remove else []

    if harness == "openclaw":
        return _openclaw(home, mcp("mcp", "servers"), remove)
    found = _in_project(harness, cwd)
    if harness == "claude-code":
        events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
        hooks = _hooks(harness, (*events, "PostToolUseFailure", "PreCompact"), timeout=_SECONDS)
        found.entries = {
            home / "settings.json": hooks,
            Path(places.claude_state()): mcp("mcpServers"),
        }
        found.unguarded.append(f"CLAUDE.md, skills and settings in {home}; other projects' memory")
    elif harness == "codex":
        # A patch that fails fires no PostToolUse. If no other tool follows, Stop tells why.
        events = ("PreToolUse", "PostToolUse", "Stop", "PreCompact")
        hooks = _hooks(harness, events, timeout=_SECONDS)
        room = {"additionalContextLimit": interlock.CODEX_TOKENS}
        hooks += _hooks(harness, ("SessionStart", "UserPromptSubmit"), timeout=_SECONDS, **room)
        found.entries = {home / "hooks.json": hooks, home / "config.toml": mcp("mcp_servers")}
        found.unguarded.append(f"AGENTS.md, skills, settings and the SQLite memory in {home}")
        found.next_steps.append("Codex runs no hook until you trust it: open /hooks in Codex.")
    elif harness == "gemini":
        hooks = _hooks(
            harness, ("SessionStart", "BeforeAgent", "AfterTool"), timeout=_SECONDS * 1000
        )
        found.entries = {home / "settings.json": hooks + mcp("mcpServers")}
        found.unguarded.append(f"GEMINI.md and settings in {home}; other projects' memory")
        found.next_steps.append(
            "Gemini gives no sign of a compaction. To keep SOUL.md in its context, put the line "
            "@./SOUL.md in GEMINI.md."
        )
    else:
        servers = [{"name": "wardfs", **server, "env": {}}] if with_mcp or remove else []
        _coven_code(found, servers, remove)
    return found


def _in_project(harness: str, cwd: Path) -> Recipe:
    """A recipe that offers the working directory if it looks like a familiar's, not any project."""
    found = Recipe({}, {}, [])
    if any((cwd / name).exists() for name in _WORKSPACE_SIGNS):
        found.folders[cwd] = "default"
    else:
        found.unguarded.append(f"{cwd}, unless you `wardfs protect` it: it has no SOUL.md")
    notes = places.memory(harness, str(cwd))
    if notes and (harness != "codex" or Path(notes).exists()):  # there, memory is off by default
        found.folders[Path(notes)] = "claude-memory"
    elif harness == "gemini":
        found.unguarded.append("this project's memory: run Gemini here once, and connect again")
    return found


def _hooks(harness: str, events: Iterable[str], **more: int) -> list[Setting]:
    def is_ours(group: Any) -> bool:
        hooks = group.get("hooks") if isinstance(group, dict) else None
        return isinstance(hooks, list) and len(hooks) == 1 and _is_our_hook(hooks[0])

    hook = {"type": "command", "command": shlex.join([*_WARDFS, "hook", harness]), **more}
    return [Setting(("hooks", event), {"hooks": [hook]}, is_ours) for event in events]


def _is_our_hook(hook: Any) -> bool:
    """Whether `connect` wrote this hook, wherever wardfs was installed then."""
    return isinstance(hook, dict) and " -P -m wardfs hook " in str(hook.get("command"))


def _coven_code(found: Recipe, servers: list[dict[str, Any]], remove: bool) -> None:
    """Add coven-code's settings. Of its three layers only the engine's takes hooks and servers."""
    hook = {"command": shlex.join([*_WARDFS, "hook", "coven-code"])}
    entries = [Setting(("config", "hooks", "PostModelTurn"), hook, _is_our_hook)]
    entries += (Setting(("config", "mcp_servers"), each, _is_our_server) for each in servers)
    for home in places.coven_code_homes():
        file = Path(home, "settings.json")
        hooks = settings.dig(settings.values(file), "config", "hooks")
        if (
            not remove
            and isinstance(hooks, dict)
            and (unknown := hooks.keys() - _COVEN_CODE_EVENTS)
        ):
            raise BadInput(
                f"Nothing was changed: coven-code does not know the event {visible(min(unknown))}, "
                f"and so ignores all of {visible(str(file))}. Take it out, and run this again."
            )
        found.entries[file] = entries
        found.unguarded.append(f"AGENTS.md and settings in {home}")
    found.unguarded.append("the model's context: coven-code fires no hook round a compaction")


def _is_our_server(server: Any) -> bool:
    return isinstance(server, dict) and server.get("name") == "wardfs"


def _openclaw(home: Path, mcp: list[Setting], remove: bool) -> Recipe:
    config = Path(places.openclaw_config())
    said = settings.values(config)
    plugin = {
        "enabled": True,
        "hooks": {"allowConversationAccess": True},
        "config": {"command": [*_WARDFS, "hook", "openclaw"]},
    }
    entries = [Setting(("plugins", "entries", "wardfs"), plugin), *mcp]
    if remove or settings.dig(said, "plugins", "allow"):  # a list of ours alone would bar the rest
        entries.append(Setting(("plugins", "allow"), "wardfs", lambda name: name == "wardfs"))
    source = resources.files("wardfs.harness") / "openclaw-plugin"
    return Recipe(
        {config: entries},
        dict.fromkeys(openclaw.workspaces(said), "default"),
        [f"the settings, skills and SQLite state in {home}"],
        [
            "Restart the gateway, if it runs.",
            "The agent cannot fill in SOUL.md or IDENTITY.md when it first meets you. Use "
            "`wardfs edit` for what you agree on.",
        ],
        {home / "extensions/wardfs" / each.name: each.read_bytes() for each in source.iterdir()},
    )
