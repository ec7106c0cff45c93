"""Where harnesses keep their sessions and their logins, which a sandbox leaves writable."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from wardfs import home

# For each program, its folder below the home folder, and the variables that move it.
_HOMES = {
    "claude": (".claude", "CLAUDE_CONFIG_DIR"),
    "codex": (".codex", "CODEX_HOME", "CODEX_SQLITE_HOME"),
    "coven": (".coven", "COVEN_HOME"),
    "coven-code": (".coven-code", "COVEN_CODE_HOME"),
    "gemini": (".gemini",),
    "openclaw": (".openclaw", "OPENCLAW_STATE_DIR"),
}
_OF_CLAUDE = ".claude.json"


def homes() -> list[Path]:
    """The homes of every harness, since `npx` or a script does not say which one it starts."""
    places = [*(each for program in _HOMES for each in _folders(program)), Path.home() / _OF_CLAUDE]
    return [place for place in dict.fromkeys(map(home.resolved, places)) if os.path.exists(place)]


def prepare(command: list[str], user: tuple[int, int] | None) -> None:
    """Make a harness's home and caches, which on its first run it could not do from inside."""
    programs = set(map(os.path.basename, command))
    caches = [platformdirs.user_cache_path()]
    if "npx" in programs:
        caches.append(Path.home() / ".npm")
    for folder in (
        *caches,
        *(each for name in _HOMES.keys() & programs for each in _folders(name)),
    ):
        with suppress(OSError):
            folder.mkdir(0o700)
            os.lchown(folder, *user or (-1, -1))
    if "claude" in programs and not os.environ.get("CLAUDE_CONFIG_DIR"):
        with suppress(OSError), (Path.home() / _OF_CLAUDE).open("x") as settings:
            os.fchmod(settings.fileno(), 0o600)
            os.fchown(settings.fileno(), *user or (-1, -1))
            settings.write("{}\n")


def _folders(program: str) -> list[Path]:
    name, *variables = _HOMES[program]
    if program == "gemini" and (above := os.environ.get("GEMINI_CLI_HOME")):
        return [Path(above) / name]
    if program == "openclaw" and (profile := os.environ.get("OPENCLAW_PROFILE")):
        name += "" if profile == "default" else f"-{profile}"
    moved = filter(None, map(os.environ.get, variables))
    return [Path.home() / name, *(Path(os.path.expanduser(each)) for each in moved)]
