"""Finds a coven familiar's workspace."""

from pathlib import Path

from wardfs.errors import BadInput
from wardfs.harness import places, settings
from wardfs.text import some, visible


def workspace(familiar: str) -> Path:
    home = Path(places.coven_home())
    listed = settings.values(home / "familiars.toml").get("familiar")
    entries = listed if isinstance(listed, list) else ()
    known = {str(name): each for each in entries if (name := settings.dig(each, "id"))}
    if familiar not in known:
        there = f"It has {some(sorted(known))}." if known else "Set COVEN_HOME if it is elsewhere."
        file = visible(str(home / "familiars.toml"))
        raise BadInput(f"There is no familiar {visible(familiar)} in {file}. {there}")
    named = settings.dig(known[familiar], "workspace")
    return home / Path(str(named or f"familiars/{familiar}")).expanduser()
