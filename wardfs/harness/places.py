"""Where each harness keeps its memory for one project, going by the table of harnesses."""

import os
import re

from wardfs import harness_table as table
from wardfs.harness import claude

# The rows of the table that `connect`, `hook` and `mcp` take.
HARNESSES = ("claude-code", "openclaw", "coven-code", "codex", "gemini", "hermes")


def home(harness: str) -> str:
    """The folder of its user-level settings."""
    return table.HARNESSES[harness].home()


def memory_folders(harness: str) -> list[str]:
    """Its folders of notes, from its home. A `*` stands for a project or an agent."""
    files = table.HARNESSES[harness].in_home
    folders = map(os.path.dirname, (*files.memory, *files.capped_memory))
    return [x for x in dict.fromkeys(folders) if os.path.basename(x) in ("memory", "memories")]


def memories(harness: str, cwd: str, top: str | None = None) -> list[str]:
    """The folders of notes that it keeps when it works in `cwd`, if its home is `top`."""
    top, project = top or home(harness), None
    base, moved = top, None
    match harness:
        case "claude-code":
            moved = variable("CLAUDE_COWORK_MEMORY_PATH_OVERRIDE") or claude.moved_memory(top, cwd)
            base = variable("CLAUDE_CODE_REMOTE_MEMORY_DIR") or top
            project = claude.project_name(cwd)
        case "coven-code":
            moved = variable("CLAUDE_COWORK_MEMORY_PATH_OVERRIDE")
            base = variable("COVEN_CODE_REMOTE_MEMORY_DIR") or top
            project = re.sub(r"[^\w.-]", "_", cwd)
        case "gemini":
            project = claude.setting(os.path.join(top, "projects.json"), "projects", cwd)
    found = []
    for folder in memory_folders(harness):
        if "*" not in folder:
            found.append(os.path.join(top, folder))
        elif project:
            found.append(moved or os.path.join(base, folder.replace("*", project)))
    return found


def claude_state() -> str:
    """The file that has Claude Code's user-level MCP servers, and its list of projects."""
    folder = variable(table.CLAUDE_CODE.moved_by) or os.path.expanduser("~")
    return os.path.join(folder, table.CLAUDE_STATE)


def variable(name: str) -> str | None:
    """The path that an environment variable names."""
    value = os.environ.get(name, "").strip()
    return os.path.abspath(os.path.expanduser(value)) if value else None
