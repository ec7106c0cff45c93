"""Making places writable in a sandbox, without a way to have code run outside it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

from wardfs import home
from wardfs.errors import BadInput
from wardfs.home import Record
from wardfs.setup.sandbox import layout
from wardfs.text import visible

# Where each harness keeps its sessions and its login, below the home folder.
_HARNESSES = {
    "claude": (".claude", ".claude.json"),
    "codex": (".codex",),
    "coven": (".coven",),
    "coven-code": (".coven-code",),
    "gemini": (".gemini",),
    "openclaw": (".openclaw",),
}
_OF_THE_SYSTEM = (
    *("/boot", "/dev", "/etc", "/proc", "/sys", "/usr/bin", "/usr/lib", "/usr/sbin"),
    *("/usr/local/bin", "/usr/local/lib", "/usr/local/sbin", "/var/spool"),
)
_OF_A_HOME = (
    *(".bash_aliases", ".bash_login", ".bash_logout", ".bash_profile", ".bashrc", ".profile"),
    *(".zlogin", ".zprofile", ".zshenv", ".zshrc", ".xinitrc", ".xprofile", ".xsession"),
    *(".gitconfig", ".tmux.conf", "bin", ".local/bin", ".local/lib", ".local/share/systemd"),
    *(".local/share/applications", ".local/share/dbus-1"),
)
_OF_SETTINGS = ("autostart", "environment.d", "fish", "git", "systemd", "tmux")


def of_harness(program: str, user: tuple[int, int] | None) -> list[Path]:
    """Its folder is made if this is its first run."""
    places = [Path.home() / name for name in _HARNESSES.get(os.path.basename(program), ())]
    for folder in places[:1]:
        with suppress(FileExistsError):
            folder.mkdir(0o700)
            os.lchown(folder, *user or (-1, -1))
    return [home.resolved(place) for place in places if place.exists()]


def for_familiar(record: Record, writable: Iterable[Path], mentions: list[str]) -> layout.Layout:
    top, secrets = record.directory, layout.secrets(record)
    if inside := [secret for secret in secrets if secret.is_relative_to(top)]:
        raise BadInput(f"{visible(str(inside[0]))} must not be in the ward. Move it out first.")
    searched = (each for each in os.get_exec_path() if os.path.isabs(each))
    programs = {*layout.code(), *map(home.resolved, searched)}
    programs = {each for each in programs if not each.is_relative_to(top)}
    places = [place for place in writable if not place.is_relative_to(top)]
    for place in places:
        _check(place, secrets)
    seen = layout.Layout(record, [*mentions, str(top)], writable=places)
    seen.bind(top, top, writable=True)
    for place in sorted(programs):
        if os.path.isdir(place) and any(map(place.is_relative_to, places)):
            seen.bind(place, place, writable=False)
    for place in sorted({top, *programs, *secrets}):
        seen.pin_parents(place)
    return seen


def _check(place: Path, secrets: set[Path]) -> None:
    """What does not exist yet cannot be made read-only, so it must not lie in `place` at all."""
    started = [
        *map(Path, _OF_THE_SYSTEM),
        *(each / name for each in layout.homes() for name in _OF_A_HOME),
        *(platformdirs.user_config_path() / name for name in _OF_SETTINGS),
    ]
    for other in map(home.resolved, started):
        if other.is_relative_to(place) or place.is_relative_to(other):
            raise _refusal(place, f"programs outside the sandbox are started from {other}")
    for other in (*secrets, *layout.code()):
        if place.is_relative_to(other):
            raise _refusal(place, f"{other} holds keys, a vault or wardfs's own code")
    for other in layout.private():
        if other.is_relative_to(place):
            raise _refusal(place, f"the sandbox has a writable {other} of its own")
    if not os.path.exists(place):
        raise BadInput(f"{visible(str(place))} does not exist. Make it first.")


def _refusal(place: Path, cause: str) -> BadInput:
    return BadInput(
        visible(f"{place} cannot be made writable: {cause}. Name only the folder that CMD needs.")
    )
