"""Finds the harnesses on this machine, and every folder that their agents use."""

import os
import shutil
from pathlib import Path

from wardfs import harness_table as table
from wardfs.harness import coven, places, recipes, settings
from wardfs.harness.recipes import Recipe

# Where a harness lists the projects that it has worked in, below the key "projects".
_PROJECT_LISTS = {
    "claude-code": table.CLAUDE_STATE,
    "codex": "config.toml",
    "gemini": "projects.json",
}


def in_use() -> list[str]:
    """The harnesses that have a home here."""
    return [name for name in table.HARNESSES if _has_home(name)]


def unused() -> list[str]:
    """The harnesses that are installed, but have never run."""
    rows = (
        row for row in table.HARNESSES.values() if not any(map(os.path.isdir, _homes(row.name)))
    )
    return [row.name for row in rows if any(map(shutil.which, row.programs))]


def recipe(harness: str, cwd: Path, *, with_mcp: bool) -> Recipe:
    """The recipe of `connect`, with the folders of all the harness's projects in place of one's."""
    if harness in places.HARNESSES:
        found = recipes.recipe(harness, cwd, with_mcp=with_mcp, remove=False)
    else:
        found = Recipe(harness, [Path(places.home(harness))])
    found.unguarded = []
    if harness == "coven":
        found.folders = {each: "default" for each in coven.familiars().values() if each.is_dir()}
    if harness in ("openclaw", "hermes"):
        return found
    found.folders = {each: x for each, x in found.folders.items() if each.is_dir()}
    preset, globs = recipes.NOTES_PRESET, places.memory_folders(harness)
    if harness == "letta":
        preset, globs = "letta", list(table.LETTA_MEMORIES)
    projects = _projects(found)
    found.folders |= dict.fromkeys(filter(recipes.is_workspace, projects), "default")
    for top in found.homes:
        notes = [each for glob in globs for each in top.glob(glob)]
        notes += (Path(x) for p in projects for x in places.memories(harness, str(p), str(top)))
        for each in sorted(filter(Path.is_dir, notes)):
            found.folders.setdefault(found.once_moved(each), preset)
    return found


def _has_home(harness: str) -> bool:
    if harness == "coven":  # its engine alone makes this folder too
        return os.path.exists(os.path.join(table.COVEN.home(), "familiars.toml"))
    return any(map(os.path.isdir, _homes(harness)))


def _homes(harness: str) -> list[str]:
    return coven.every_engine_home() if harness == "coven-code" else [places.home(harness)]


def _projects(found: Recipe) -> list[Path]:
    if not (name := _PROJECT_LISTS.get(found.harness)):
        return []
    file = next((each for each in found.entries if each.name == name), found.homes[0] / name)
    listed = settings.values(file).get("projects")
    names = listed if isinstance(listed, dict) else ()
    return [Path(x) for x in names if os.path.isabs(x) and os.access(f"{x}/.", os.R_OK | os.X_OK)]
