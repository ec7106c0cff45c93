"""How much of a file its harness loads. The preset says which harness a ward is for."""

from wardfs.harness_table import CLAUDE_CODE, HARNESSES, OPENCLAW
from wardfs.policy.rules import Cap


def cap_of(preset: str, path: str) -> Cap | None:
    folder, _, name = path.rpartition("/")
    harness = next((each for each in HARNESSES.values() if each.home_preset == preset), OPENCLAW)
    if preset == "claude-memory" or folder.startswith(".claude/agent-memory"):
        harness = CLAUDE_CODE
    elif harness is OPENCLAW and (folder or preset in ("repo", "letta")):
        return None
    found = harness.caps.get(name)
    return Cap(harness.title, *found) if found else None
