"""For each harness: the hooks that it really fires, its MCP entry, and what to guard."""

import json
import shlex
import sys
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

from wardfs import harness_table as table
from wardfs.errors import BadInput
from wardfs.harness import claude, coven, interlock, openclaw, places, settings
from wardfs.harness.settings import Rewrite, Setting
from wardfs.text import visible

NOTES_PRESET = "claude-memory"

# -P, since the harness starts it in a folder where the familiar can put modules.
_WARDFS = [sys.executable, "-P", "-m", "wardfs"]
_SECONDS = 60
_WORKSPACE_SIGNS = ("SOUL.md", "IDENTITY.md", "ward.toml")
_COVEN_CODE_EVENTS = {
    *("PreToolUse", "PostToolUse", "Stop", "PostModelTurn", "UserPromptSubmit", "Notification")
}
_COVEN_CODE_ORDERS = (
    "wardfs guards your identity and memory files for your owner. It can hold or refuse a write "
    "even though your tool reports success. So call the tool wardfs_status when you start, and "
    "after you change such a file. If you lack that tool, read .ward/last in the guarded folder. "
    "Do not retry a write that did not land, or look for another route. To add a fact, call "
    "wardfs_remember, and to ask for any other change, call wardfs_propose."
)


@dataclass(slots=True)
class Recipe:
    harness: str
    homes: list[Path]
    entries: dict[Path, list[Setting]] = field(default_factory=dict)
    folders: dict[Path, str] = field(default_factory=dict)  # with the preset for each
    unguarded: list[str] = field(default_factory=list)  # of the project in the working directory
    limits: list[str] = field(default_factory=list)  # what no ward can guard
    obstacles: list[str] = field(default_factory=list)  # why the harness would ignore all this
    next_steps: list[str] = field(default_factory=list)
    files: dict[Path, bytes] = field(default_factory=dict)  # wholly ours
    paragraphs: dict[Path, str] = field(default_factory=dict)  # for its instruction files
    included: set[Path] = field(default_factory=set)  # files that other settings name
    outdated: dict[Path, list[Setting]] = field(default_factory=dict)  # of an earlier `connect`
    move: coven.Move | None = None

    def rewrites(self, *, remove: bool) -> list[Rewrite]:
        own = [
            Rewrite(f, settings.content(f), None if remove else b) for f, b in self.files.items()
        ]
        shared = []
        for file in self.entries | self.outdated:
            entries, gone = self.entries.get(file, []), self.outdated.get(file, [])
            put_in, taken_out = ([], entries + gone) if remove else (entries, gone)
            shared.append(settings.rewrite(file, put_in, taken_out, file in self.included))
        shared += (settings.paragraph(f, "" if remove else t) for f, t in self.paragraphs.items())
        found = [*shared, *own] if remove else [*own, *shared]  # never a setting with no file
        return [each for each in found if each.before != each.after]

    def once_moved(self, place: Path) -> Path:
        """Where a file or folder will be after the recipe's move."""
        move = self.move
        if move and place.is_relative_to(move.old) and not move.old.is_symlink():
            return move.new / place.relative_to(move.old)
        return place


def recipe(harness: str, cwd: Path, *, with_mcp: bool, remove: bool) -> Recipe:
    server = {"command": _WARDFS[0], "args": [*_WARDFS[1:], "mcp", harness]}
    servers: list[dict[str, Any]] = [server] if with_mcp or remove else []
    found = Recipe(harness, [Path(places.home(harness))])
    match harness:
        case "claude-code":
            _claude_code(found, servers, cwd)
        case "codex":
            _codex(found, servers)
        case "gemini":
            _gemini(found, servers)
        case "hermes":
            _hermes(found, servers, remove)
        case "coven-code":
            _coven_code(found, servers, remove)
        case "openclaw":
            _openclaw(found, servers, remove)
    if harness != "openclaw":
        _in_project(found, cwd)
    if not servers:
        found.next_steps.append(
            "For the MCP server, install wardfs's extra `mcp` and connect again."
        )
    return found


def is_workspace(folder: Path) -> bool:
    """Whether it looks like a familiar's, and not like any project."""
    return any((folder / name).exists() for name in _WORKSPACE_SIGNS)


def _in_project(found: Recipe, cwd: Path) -> None:
    if is_workspace(cwd):
        found.folders.setdefault(cwd, "default")
    else:
        found.unguarded.append(f"{cwd}, unless you `wardfs protect` it: it has no SOUL.md")
    for top in found.homes if found.harness != "hermes" else ():  # whose whole home is guarded
        notes = list(map(Path, places.memories(found.harness, str(cwd), str(top))))
        if found.harness == "codex":  # there, memory is off by default
            notes = list(filter(Path.exists, notes))
        elif found.harness == "gemini" and not notes:
            found.unguarded.append("this project's memory: run Gemini here once, and connect again")
        found.folders |= dict.fromkeys(map(found.once_moved, notes), NOTES_PRESET)


def _named(servers: list[dict[str, Any]], *keys: str) -> list[Setting]:
    return [Setting((*keys, "wardfs"), each) for each in servers]


def _hooks(harness: str, events: Iterable[str], **more: int) -> list[Setting]:
    def is_ours(group: Any) -> bool:
        hooks = group.get("hooks") if isinstance(group, dict) else None
        return isinstance(hooks, list) and len(hooks) == 1 and _is_our_hook(hooks[0])

    hook = {"type": "command", "command": shlex.join([*_WARDFS, "hook", harness]), **more}
    return [Setting(("hooks", event), {"hooks": [hook]}, is_ours) for event in events]


def _is_our_hook(hook: Any) -> bool:
    """Whether `connect` wrote this hook, wherever wardfs was installed then."""
    return isinstance(hook, dict) and " -P -m wardfs hook " in str(hook.get("command"))


def _ignored(harness: str, file: Path, *, takes_mark: bool = False) -> list[str]:
    """Why the harness, which reads only plain JSON, ignores this file, if it does."""
    cause, title = settings.impurity(file, takes_mark=takes_mark), table.HARNESSES[harness].title
    return [f"{title} ignores all of {visible(str(file))}, which has {cause}."] if cause else []


def _claude_code(found: Recipe, servers: list[dict[str, Any]], cwd: Path) -> None:
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
    hooks = _hooks(found.harness, (*events, "PostToolUseFailure", "PreCompact"), timeout=_SECONDS)
    file = found.homes[0] / "settings.json"
    state = Path(places.claude_state())
    found.entries = {file: hooks, state: _named(servers, "mcpServers")}
    found.obstacles += _ignored(found.harness, file, takes_mark=True)
    for each in map(Path, claude.settings_files(str(found.homes[0]), str(cwd))):
        if each != file and each.is_file() and b"autoMemoryDirectory" in each.read_bytes():
            found.next_steps += _ignored(found.harness, each, takes_mark=True)


def _codex(found: Recipe, servers: list[dict[str, Any]]) -> None:
    # A patch that fails fires no PostToolUse. If no other tool follows, Stop tells why.
    hooks = _hooks("codex", ("PostToolUse", "Stop", "PreCompact", "PostCompact"), timeout=_SECONDS)
    injecting = ("SessionStart", "UserPromptSubmit", "PreToolUse")
    room = {"additionalContextLimit": interlock.CODEX_TOKENS}
    hooks += _hooks("codex", injecting, timeout=_SECONDS, **room)
    file, config = found.homes[0] / "hooks.json", found.homes[0] / "config.toml"
    found.entries = {file: hooks, config: _named(servers, "mcp_servers")}
    found.obstacles += _ignored("codex", file)
    found.limits.append(f"the SQLite memory in {found.homes[0]}")
    found.next_steps.append("Codex runs no hook until you trust it: open /hooks in Codex.")


def _gemini(found: Recipe, servers: list[dict[str, Any]]) -> None:
    hooks = _hooks("gemini", ("SessionStart", "BeforeAgent", "AfterTool"), timeout=_SECONDS * 1000)
    found.entries = {found.homes[0] / "settings.json": hooks + _named(servers, "mcpServers")}
    found.next_steps.append(
        "Gemini gives no sign of a compaction. To keep SOUL.md in its context, put the line "
        "@./SOUL.md in GEMINI.md."
    )


def _hermes(found: Recipe, servers: list[dict[str, Any]], remove: bool) -> None:
    """Add a plugin to Hermes's home, and to each profile, which is a home inside that one."""
    found.homes += sorted(filter(Path.is_dir, found.homes[0].glob("profiles/[a-z0-9]*")))
    plugin = {
        "__init__.py": (resources.files("wardfs.harness") / "hermes_plugin.py").read_bytes(),
        "plugin.yaml": b"name: wardfs\ndescription: Tells the agent why a write did not land.\n",
        "__pycache__": b"A file by this name keeps Python from writing bytecode into the ward.\n",
        "command.json": json.dumps([*_WARDFS, "hook", "hermes"]).encode(),
    }
    for top in found.homes:
        # It hands a server few variables. Its own memory tool keeps to its format and its caps.
        more = {"env": {"HERMES_HOME": str(top)}, "tools": {"exclude": ["remember"]}}
        config = top / "config.yaml"
        found.entries[config] = [
            _listed("plugins", "enabled"),
            *_named([each | more for each in servers], "mcp_servers"),
        ]
        found.outdated[config] = [] if remove else [_listed("plugins", "disabled")]
        found.files |= {top / "plugins/wardfs" / name: data for name, data in plugin.items()}
        found.folders[top] = table.HERMES.home_preset
    if not (found.homes[0] / "skills").exists():
        found.next_steps.append(
            "Hermes has not run here yet. The skills that it copies in when it first does will "
            "wait for you, in `wardfs review --all`."
        )
    found.next_steps.append("Restart Hermes's gateway, if it runs.")


def _listed(*keys: str) -> Setting:
    return Setting(keys, "wardfs", lambda name: name == "wardfs")


def _coven_code(found: Recipe, servers: list[dict[str, Any]], remove: bool) -> None:
    """Add the MCP server, and tell the model to use it. None of its hooks can reach the model."""
    found.homes, move = coven.engine_homes()
    if move and (wards := move.wards()):
        found.next_steps += filter(None, map(coven.warning, wards))
    elif move and not remove and not move.leads_into_ward():
        found.move = move
    ours = [{"name": "wardfs", **each, "env": {}} for each in servers]
    for top in found.homes:
        file = top / "settings.json"
        if not remove and (cause := _unread_by_coven_code(file)):
            raise BadInput(f"Nothing was changed: {cause} Take it out, and run this again.")
        found.entries[file] = [Setting(("config", "mcp_servers"), x, _is_our_server) for x in ours]
        found.outdated[file] = [Setting(("config", "hooks", "PostModelTurn"), {}, _is_our_hook)]
        found.paragraphs[top / "AGENTS.md"] = _COVEN_CODE_ORDERS
    found.limits.append("coven-code's context: it fires no hook round a compaction")


def _unread_by_coven_code(file: Path) -> str | None:
    """Why it would go by its defaults, without a word, and save those over this file."""
    hooks = settings.dig(settings.values(file), "config", "hooks")
    if isinstance(hooks, dict) and (unknown := hooks.keys() - _COVEN_CODE_EVENTS):
        event, name = visible(min(unknown)), visible(str(file))
        return f"coven-code does not know the event {event}, and so ignores all of {name}."
    return next(iter(_ignored("coven-code", file)), None)


def _is_our_server(server: Any) -> bool:
    return isinstance(server, dict) and server.get("name") == "wardfs"


def _openclaw(found: Recipe, servers: list[dict[str, Any]], remove: bool) -> None:
    said, main, top = openclaw.config(), openclaw.config_file(), found.homes[0]
    plugin = {
        "enabled": True,
        "hooks": {"allowConversationAccess": True},
        "config": {"command": [*_WARDFS, "hook", "openclaw"]},
    }
    entries = [
        Setting(("plugins", "entries", "wardfs"), plugin),
        *_named(servers, "mcp", "servers"),
    ]
    if remove or settings.dig(said, "plugins", "allow"):  # a list of ours alone would bar the rest
        entries.append(_listed("plugins", "allow"))
    for entry in entries:
        file, keys = openclaw.owner_of(*entry.keys)
        found.entries.setdefault(file, []).append(Setting(keys, entry.value, entry.is_ours))
        if file != main:
            found.included.add(file)
    denied = settings.dig(said, "plugins", "deny") or ()
    if settings.dig(said, "plugins", "enabled") is False or "wardfs" in str(denied):
        found.obstacles.append(
            f"OpenClaw loads no plugin that plugins.enabled or plugins.deny bars, and those in "
            f"{visible(str(main))} bar wardfs's."
        )
    source = resources.files("wardfs.harness") / "openclaw-plugin"
    found.files = {top / "extensions/wardfs" / x.name: x.read_bytes() for x in source.iterdir()}
    with suppress(BadInput) if remove else nullcontext():
        found.folders = dict.fromkeys(openclaw.workspaces(said), "default")
    found.limits.append(f"the SQLite state in {top}")
    found.next_steps += [
        "Restart OpenClaw's gateway, if it runs.",
        "The agent cannot fill in SOUL.md or IDENTITY.md when it first meets you. Use "
        "`wardfs edit` for what you agree on.",
    ]
