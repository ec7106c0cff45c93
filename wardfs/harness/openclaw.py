"""OpenClaw's workspaces, and the templates that it would seed them with."""

import re
import shutil
from pathlib import Path
from typing import Any

from wardfs.errors import BadInput
from wardfs.harness import places, settings
from wardfs.text import visible

# It cannot start without these, and could not write them itself.
_SEEDED = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md")
_FRONT_MATTER = re.compile(rb"\A---\r?\n.*?\n---\s*", re.DOTALL)


def workspaces(config: dict[str, Any]) -> list[Path]:
    """The workspaces in OpenClaw's settings, with the default one first."""
    agents = settings.dig(config, "agents", "entries") or settings.dig(config, "agents", "list")
    others = agents.values() if isinstance(agents, dict) else agents or ()
    first = settings.dig(config, "agents", "defaults", "workspace") or places.openclaw_workspace()
    named = (first, *(settings.dig(each, "workspace") for each in others))
    return [Path(each).expanduser() for each in named if isinstance(each, str) and each.strip()]


def templates(workspace: Path) -> dict[str, bytes]:
    """The templates that the workspace lacks, from the OpenClaw that is installed."""
    defaults = settings.dig(settings.values(Path(places.openclaw_config())), "agents", "defaults")
    skipped = settings.dig(defaults, "skipOptionalBootstrapFiles") or ()
    missing = [name for name in _SEEDED if not (workspace / name).exists() and name not in skipped]
    if not missing or settings.dig(defaults, "skipBootstrap"):
        return {}
    if len(missing) == len(_SEEDED) and not (workspace / "BOOTSTRAP.md").exists():
        missing.append("BOOTSTRAP.md")
    program = Path(shutil.which("openclaw") or "/").resolve()
    source = program.parent / "docs/reference/templates"
    if not all((source / name).is_file() for name in missing):
        raise BadInput(
            f"Nothing was changed: {visible(str(workspace))} has no {missing[0]} yet, and no "
            "`openclaw` with templates is on PATH. Run `openclaw setup --baseline` first."
        )
    return {name: _FRONT_MATTER.sub(b"", (source / name).read_bytes()) for name in missing}
