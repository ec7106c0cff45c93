"""Where each harness keeps its settings and its memory, by its own variables and defaults."""

import os
import re

HARNESSES = ("claude-code", "openclaw", "coven-code", "codex", "gemini")


def home(harness: str) -> str:
    """The folder of its user-level settings."""
    match harness:
        case "claude-code":
            return _set("CLAUDE_CONFIG_DIR") or _path("~/.claude")
        case "codex":
            return _set("CODEX_HOME") or _path("~/.codex")
        case "gemini":
            return _path(_set("GEMINI_CLI_HOME") or "~", ".gemini")
        case "coven-code":
            return coven_code_homes()[0]
    return _set("OPENCLAW_STATE_DIR") or _openclaw_default()


def memory(harness: str, cwd: str) -> str | None:
    """The folder of notes that it keeps for itself, beside any workspace."""
    match harness:
        case "claude-code":
            return _set("CLAUDE_COWORK_MEMORY_PATH_OVERRIDE") or _claude_memory(cwd)
        case "codex":
            return _path(home(harness), "memories")
        case "gemini":
            known = _setting(_path(home(harness), "projects.json"), "projects", cwd)
            return known and _path(home(harness), "tmp", known, "memory")
        case "coven-code":
            base = _set("COVEN_CODE_REMOTE_MEMORY_DIR") or home(harness)
            usual = _path(base, "projects", re.sub(r"[^\w.-]", "_", cwd), "memory")
            return _set("CLAUDE_COWORK_MEMORY_PATH_OVERRIDE") or usual
    return None


def claude_state() -> str:
    """The file that has its user-level MCP servers."""
    return _path(_set("CLAUDE_CONFIG_DIR") or "~", ".claude.json")


def coven_home() -> str:
    return _set("COVEN_HOME") or _path("~/.coven")


def coven_code_homes() -> list[str]:
    """Its homes: one if started alone and one by `coven`, unless the old one is now a symlink."""
    if named := _set("COVEN_CODE_HOME"):
        return [named]
    old, new = _path("~/.coven-code"), _path(coven_home(), "code")
    if _set("COVEN_HOME") or os.environ.get("COVEN_PARENT") == "coven":
        return [new]
    return list(dict.fromkeys(os.path.realpath(x) for x in (old, new) if os.path.isdir(x))) or [old]


def openclaw_config() -> str:
    return _set("OPENCLAW_CONFIG_PATH") or _path(home("openclaw"), "openclaw.json")


def openclaw_workspace() -> str:
    """OpenClaw's workspace, unless its settings name one."""
    state = _set("OPENCLAW_STATE_DIR") or _openclaw_profile()
    return _set("OPENCLAW_WORKSPACE_DIR") or _path(state, "workspace")


def _openclaw_profile() -> str:
    profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
    name = ".openclaw" if profile.lower() in ("", "default") else f".openclaw-{profile}"
    return _path(_set("OPENCLAW_HOME") or "~", name)


def _openclaw_default() -> str:
    new = _openclaw_profile()
    old = _path(os.path.dirname(new), ".clawdbot")
    is_unmoved = new.endswith("/.openclaw") and os.path.isdir(old) and not os.path.exists(new)
    return old if is_unmoved else new


def _claude_memory(cwd: str) -> str:
    top = home("claude-code")
    if named := _setting(_path(top, "settings.json"), "autoMemoryDirectory"):
        return _path(named)
    name = re.sub(r"[^a-zA-Z0-9]", "-", _repository(cwd))
    return _path(top, "projects", name, "memory")


def _repository(cwd: str) -> str:
    """The git repository of `cwd`, all of whose folders and worktrees share a memory."""
    place = cwd
    while not os.path.exists(marker := os.path.join(place, ".git")):
        if place == (place := os.path.dirname(place)):
            return cwd
    if not os.path.isfile(marker):
        return place
    with open(marker, errors="replace") as link:
        main, found, _ = link.read(4096).removeprefix("gitdir: ").partition("/.git/worktrees/")
    return _path(place, main) if found else place


def _setting(file: str, *keys: str) -> str | None:
    from wardfs.harness import jsontext  # which most calls of a hook do not need

    try:
        with open(file, encoding="utf-8-sig") as source:
            value = jsontext.read(source.read())
        for key in keys:
            value = value[key]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return value if isinstance(value, str) else None


def _set(variable: str) -> str | None:
    value = os.environ.get(variable, "").strip()
    return _path(value) if value else None


def _path(first: str, *rest: str) -> str:
    return os.path.abspath(os.path.join(os.path.expanduser(first), *rest))
