"""What a file is to a harness, as far as its name tells."""

from collections.abc import Callable

from wardfs import paths
from wardfs.harness_table import HARNESSES

SKILL_FILE = "skill.md"
_MARKDOWN = (".md", ".markdown", ".mdx", ".mdc")
_INSTRUCTIONS = ("agents", "claude", "gemini", "hermes", "user", "tools", "heartbeat", "boot")
_HARNESS_FOLDERS = (".claude", ".codex", ".gemini", ".coven-code", ".claude-plugin", ".git")
_SETTINGS = ("settings.json", "settings.local.json", "settings.jsonc", "hooks.json", ".mcp.json")

# A harness loads the first of each row that exists in a folder, and passes over the others.
_ALTERNATIVES = (
    ("CLAUDE.md", "AGENTS.md"),
    ("AGENTS.md", "CLAUDE.md"),
    ("settings.json", "settings.jsonc"),
    ("settings.jsonc", "settings.json"),
)
# These may hide a file that is made later, or that lies outside the ward.
_OVERRIDES = {SKILL_FILE, *(name.lower() for each in HARNESSES.values() for name in each.hiding)}


def name_of(path: str) -> str:
    return paths.split(path)[1].lower()


def is_markdown(path: str) -> bool:
    return path.lower().endswith(_MARKDOWN)


def is_main_memory(path: str) -> bool:
    return name_of(path) == "memory.md"


def is_instructions(path: str) -> bool:
    """Is it named as the files are that a harness puts into every prompt?"""
    stem, _, rest = name_of(path).partition(".")
    return stem in _INSTRUCTIONS and rest in ("md", "local.md", "override.md")


def is_settings(path: str) -> bool:
    """Is it a harness's settings or one of its hooks?"""
    folders = path.lower().split("/")[:-1]
    return name_of(path) in _SETTINGS or any(n in (*_HARNESS_FOLDERS, "hooks") for n in folders)


def hidden_names(path: str) -> set[str]:
    return {name for name in path.split("/") if name.startswith(".")}


def skill_of(path: str) -> str | None:
    """The folder of the skill that the file belongs to: the first below one named `skills`."""
    parts = path.split("/")
    if "skills" not in parts[:-2]:
        return None
    return "/".join(parts[: parts.index("skills") + 2])


def would_hide(path: str, exists: Callable[[str], bool]) -> bool:
    """Would a harness pass over another file for this one, even if this one were empty?"""
    folder, name = paths.split(path)
    others = (paths.join(folder, other) for first, other in _ALTERNATIVES if first == name)
    return name.lower() in _OVERRIDES or any(map(exists, others))
