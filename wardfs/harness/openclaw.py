"""OpenClaw's settings and workspaces, and the templates that it would seed them with."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

from wardfs.errors import BadInput
from wardfs.harness import places, settings
from wardfs.harness.settings import dig
from wardfs.text import visible

# It cannot start without these, and could not write them itself.
_SEEDED = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md")
_FRONT_MATTER = re.compile(rb"\A---\r?\n.*?\n---\s*", re.DOTALL)
_INCLUDE = "$include"
_DEEPEST = 10  # includes within includes, as in OpenClaw
_VARIABLE = re.compile(r"(\$?)\$\{([A-Z_][A-Z0-9_]*)\}")


def config_file() -> Path:
    return Path(places.variable("OPENCLAW_CONFIG_PATH") or _state() / "openclaw.json")


def config() -> dict[str, Any]:
    """Its settings, with each `$include` replaced by what it names."""
    file = config_file()
    found = _expanded(settings.values(file), (file,))
    if not isinstance(found, dict):
        raise settings.unusable(file, "it holds no settings object")
    return found


def owner_of(*keys: str) -> tuple[Path, tuple[str, ...]]:
    """The file that a setting belongs in, and its keys there.

    OpenClaw refuses to save a section that has other keys beside its `$include`.
    """
    file = config_file()
    here, place = settings.values(file), 0
    for _ in range(_DEEPEST + len(keys)):
        if isinstance(name := dig(here, _INCLUDE), str) and len(here) == 1:
            file, keys, place = file.parent / name, keys[place:], 0
            here = settings.values(file)
        elif place < len(keys) - 1:
            here, place = dig(here, keys[place]), place + 1
    return file, keys


def workspaces(said: dict[str, Any]) -> list[Path]:
    """The workspace of each agent in these settings, with the default agent's first."""
    agents = _agents(said)
    heir, shared = _heir(said, agents), _named(dig(said, "agents", "defaults", "workspace"), said)
    found = []
    for name in sorted(agents, key=lambda each: each != heir):
        if own := _named(agents[name].get("workspace"), said):
            found.append(own)
        elif name == heir:
            found.append(shared or _default_workspace())
        else:
            found.append(shared / name if shared else _state() / f"workspace-{name}")
    return list(dict.fromkeys(found))


def templates(workspace: Path) -> dict[str, bytes]:
    """The templates that the workspace lacks, from the OpenClaw that is installed."""
    defaults = dig(config(), "agents", "defaults")
    skipped = dig(defaults, "skipOptionalBootstrapFiles") or ()
    missing = [name for name in _SEEDED if not (workspace / name).exists() and name not in skipped]
    if not missing or dig(defaults, "skipBootstrap"):
        return {}
    if len(missing) == len(_SEEDED) and not (workspace / "BOOTSTRAP.md").exists():
        missing.append("BOOTSTRAP.md")
    program = Path(shutil.which("openclaw") or "/").resolve()
    source = program.parent / "docs/reference/templates"
    if not all((source / name).is_file() for name in missing):
        raise BadInput(
            f"{visible(str(workspace))} has no {missing[0]} yet, and no `openclaw` with templates "
            "is on PATH. Run `openclaw setup --baseline` first."
        )
    return {name: _FRONT_MATTER.sub(b"", (source / name).read_bytes()) for name in missing}


def _state() -> Path:
    return Path(places.home("openclaw"))


def _default_workspace() -> Path:
    state = _state()
    if state.name == ".clawdbot" and not places.variable("OPENCLAW_STATE_DIR"):
        state = state.with_name(".openclaw")  # it keeps only its state in a home of the old name
    return Path(places.variable("OPENCLAW_WORKSPACE_DIR") or state / "workspace")


def _agents(said: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each agent's settings, by its id as OpenClaw spells that."""
    entries, listed = dig(said, "agents", "entries"), dig(said, "agents", "list")
    if isinstance(entries, dict):
        pairs = list(entries.items())
    else:
        pairs = [(dig(each, "id"), each) for each in listed] if isinstance(listed, list) else []
    found: dict[str, dict[str, Any]] = {}
    for place, (given, agent) in enumerate(pairs):
        name = str(given or "").strip().lower()
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
            name = re.sub(r"[^a-z0-9_-]+", "-", name).strip("-")[:64] or "main"
        if isinstance(agent, dict):
            found[f"{name}-{place + 1}" if name in found else name] = agent
    return found or {"main": {}}


def _heir(said: dict[str, Any], agents: dict[str, dict[str, Any]]) -> str | None:
    """The agent that gets the default workspace, unless it names its own."""
    ownership = dig(said, "agents", "ownership")
    marked = [name for name, agent in agents.items() if agent.get("default") is True]
    if len(marked) == 1 and ownership != "explicit":
        return marked[0]
    is_old_list = dig(said, "agents", "entries") is None and not marked and ownership is None
    return next(iter(agents)) if len(agents) == 1 or is_old_list else None


def _named(value: Any, said: dict[str, Any]) -> Path | None:
    """The folder that a `workspace` key names, with its variables and its `~` filled in."""

    def filled(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        name = found[2]
        if text := os.environ.get(name) or dig(said, "env", "vars", name) or dig(said, "env", name):
            return str(text)
        cause = f"a workspace in it depends on the variable {name}, which is not set here"
        raise settings.unusable(config_file(), cause)

    if not isinstance(value, str) or not value.strip():
        return None
    text = _VARIABLE.sub(filled, value).replace("\0", "").strip()
    if text.partition("/")[0] == "~":
        text = f"{places.variable('OPENCLAW_HOME') or Path.home()}{text[1:]}"
    return Path(os.path.abspath(text))


def _expanded(value: Any, files: tuple[Path, ...]) -> Any:
    """`files` are those that led to this value, and end with the one that it stands in."""
    if isinstance(value, list):
        return [_expanded(each, files) for each in value]
    if not isinstance(value, dict):
        return value
    own = {key: _expanded(each, files) for key, each in value.items() if key != _INCLUDE}
    named, found = value.get(_INCLUDE, []), None
    for name in named if isinstance(named, list) else [named]:
        file = Path(os.path.normpath(files[-1].parent / str(name)))
        if file in files or len(files) > _DEEPEST:
            raise settings.unusable(files[-1], f"its {_INCLUDE} goes in a circle, or too deep")
        if not isinstance(name, str) or not os.path.isfile(file):
            raise settings.unusable(files[-1], f"its {_INCLUDE} names {name}, which is no file")
        found = _merged(found, _expanded(settings.value(file), (*files, file)))
    return _merged(found, own) if own or found is None else found


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), each) for key, each in new.items()}
    return old + new if isinstance(old, list) and isinstance(new, list) else new
