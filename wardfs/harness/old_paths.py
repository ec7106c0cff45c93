"""Finds the harnesses that still look for a ward at the path that it has left.

What `connect` installs names no ward. A harness's own settings do, and those are only read here.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wardfs import home
from wardfs.errors import WardError
from wardfs.harness import coven, openclaw, places, settings
from wardfs.text import argument, visible

_KEEP_MEMORY = ("claude-code", "codex", "gemini", "coven-code")
_UNGUARDED = "or it will start a new folder at the old path, unguarded"


def advice(old: Path, new: Path) -> Iterator[str]:
    """What the owner must change, so that each harness follows."""
    to, told = visible(str(new)), set()
    config, familiars = openclaw.config_file(), Path(places.home("coven"), "familiars.toml")
    with suppress(WardError, OSError):
        if old in map(home.resolved, openclaw.workspaces(openclaw.config())):
            told.add(config)
            yield f"Set OpenClaw's `workspace` to {to} in {visible(str(config))}, {_UNGUARDED}."
    if old.parent == home.resolved(familiars.parent / "familiars") or _names(familiars, old):
        yield f"Set the familiar's `workspace` to {to} in {visible(str(familiars))}, {_UNGUARDED}."
    for file in _settings_files():
        if file not in told and _names(file, old):
            yield f"{visible(str(file))} names the old path. Change that to {to}."
    for harness in ("claude-code", "coven-code"):
        pairs = zip(*(places.memories(harness, str(each)) for each in (old, new)), strict=False)
        for was, now in (pair for pair in pairs if pair[0] != pair[1] and os.path.lexists(pair[0])):
            mover = "wardfs move" if home.holding(home.resolved(was)) else "mv -T"
            yield (
                f"{harness} keeps a memory for each working directory. To bring it along, run "
                f"`mkdir -p {argument(os.path.dirname(now))} && "
                f"{mover} {argument(was)} {argument(now)}`."
            )
    if any(old.is_relative_to(home.resolved(places.home(each))) for each in _KEEP_MEMORY):
        yield f"If a harness kept its memory at the old path, point it at {to}, {_UNGUARDED}."


def _settings_files() -> list[Path]:
    gemini = Path(places.home("gemini"))
    return [
        openclaw.config_file(),
        Path(places.home("claude-code"), "settings.json"),
        Path(places.claude_state()),
        Path(places.home("codex"), "config.toml"),
        *(gemini / name for name in ("settings.json", "projects.json", "trustedFolders.json")),
        *(Path(each, "settings.json") for each in coven.every_engine_home()),
    ]


def _names(file: Path, folder: Path) -> bool:
    """Does the file have that path, or one below it, in full or from `~`?"""
    spellings = [str(folder)]
    if folder.is_relative_to(top := home.resolved(Path.home())):
        spellings.append(f"~/{folder.relative_to(top)}")
    paths = b"|".join(re.escape(os.fsencode(each)) for each in spellings)
    with suppress(WardError, OSError):
        return bool(re.search(rb"(?<![\w.-])(?:%s)[\"'/]" % paths, settings.content(file) or b""))
    return False
