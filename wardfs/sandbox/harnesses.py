"""Where harnesses keep their sessions and their logins, which a sandbox leaves writable."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from wardfs import home
from wardfs.harness_table import CLAUDE_CODE, CLAUDE_STATE, HARNESSES, Harness


def homes() -> list[Path]:
    """The homes of every harness, since `npx` or a script does not say which one it starts."""
    folders = (Path(each) for harness in HARNESSES.values() for each in harness.homes())
    places = dict.fromkeys(map(home.resolved, (*folders, Path.home() / CLAUDE_STATE)))
    return [place for place in places if os.path.exists(place)]


def unwarded() -> list[tuple[Harness, Path]]:
    """The harnesses whose homes exist and are in no ward, and so are open to their agents."""
    wards = [each.directory for each in home.survey(everyones=True)[0]]
    places = ((each, home.resolved(each.home())) for each in HARNESSES.values())
    return [
        (harness, place)
        for harness, place in places
        if not any(map(place.is_relative_to, wards)) and os.path.isdir(place)
    ]


def prepare(command: list[str], user: tuple[int, int] | None) -> None:
    """Make a harness's home and caches, which on its first run it could not do from inside."""
    programs = set(map(os.path.basename, command))
    started = [each for each in HARNESSES.values() if programs.intersection(each.programs)]
    caches = [platformdirs.user_cache_path()]
    if "npx" in programs:
        caches.append(Path.home() / ".npm")
    for folder in (*caches, *(Path(each) for harness in started for each in harness.homes())):
        with suppress(OSError):
            folder.mkdir(0o700)
            os.lchown(folder, *user or (-1, -1))
    if CLAUDE_CODE in started and not os.environ.get(CLAUDE_CODE.moved_by):
        with suppress(OSError), (Path.home() / CLAUDE_STATE).open("x") as settings:
            os.fchmod(settings.fileno(), 0o600)
            os.fchown(settings.fileno(), *user or (-1, -1))
            settings.write("{}\n")
