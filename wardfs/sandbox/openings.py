"""Making places writable in a sandbox, without a way to have code run outside it."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import platformdirs

from wardfs import home, mountpoint
from wardfs.errors import BadInput
from wardfs.home import Record
from wardfs.sandbox import layout
from wardfs.text import visible

_PATIENCE = 10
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


def other_wards(record: Record) -> list[Record]:
    """The other wards that answer. A harness may keep its memory and its identity apart."""
    return [
        each
        for each in home.survey(everyones=True)[0]
        if each.directory != record.directory
        and mountpoint.is_mounted(each.directory)
        and not mountpoint.probe(each.directory, _PATIENCE)
        and os.access(each.directory, os.X_OK)
    ]


def allowed(places: list[Path], record: Record, tell: Callable[[str], None]) -> Iterator[Path]:
    """The places that are safe to open. Nobody asked for them, so the rest do not stop the run."""
    secrets = layout.secrets(record)
    for place in places:
        if cause := _danger(place, secrets):
            tell(visible(f"{place} stays read-only: {cause}."))
        else:
            yield place


def for_familiar(wards: list[Record], writable: list[Path], mentions: list[str]) -> layout.Layout:
    """Lay out a sandbox for the first of `wards`, all of which are mounted."""
    tops, secrets = [each.directory for each in wards], layout.secrets(wards[0])
    every = {*tops, *(each.directory for each in home.survey(everyones=True)[0])}
    if inside := [secret for secret in secrets if _lies_in(secret, tops)]:
        raise BadInput(f"{visible(str(inside[0]))} must not be in a ward. Move it out first.")
    searched = (each for each in os.get_exec_path() if os.path.isabs(each))
    programs = {*layout.code(), *map(home.resolved, searched)}
    programs = {each for each in programs if not _lies_in(each, every)}
    places = [place for place in writable if not _lies_in(place, every)]
    for place in places:
        _check(place, secrets)
    seen = layout.Layout(wards[0], [*mentions, str(tops[0])], writable=places)
    for top in tops:
        seen.bind(top, top, writable=True)
    bare = {each for each in every if not mountpoint.is_mounted(each)} - {*tops}
    for place in sorted({*programs, *bare}):
        if _lies_in(place, places) and os.path.isdir(place):
            seen.bind(place, place, writable=False)
    for place in sorted({*every, *programs, *secrets}):
        seen.pin_parents(place)
    return seen


def _lies_in(place: Path, folders: Iterable[Path]) -> bool:
    return any(map(place.is_relative_to, folders))


def _check(place: Path, secrets: set[Path]) -> None:
    if cause := _danger(place, secrets):
        advice = "Name only the folder that CMD needs."
        raise BadInput(visible(f"{place} cannot be made writable: {cause}. {advice}"))
    if not os.path.exists(place):
        raise BadInput(f"{visible(str(place))} does not exist. Make it first.")


def starting_places() -> list[Path]:
    """Where programs outside a sandbox are started from."""
    started = [
        *map(Path, _OF_THE_SYSTEM),
        *(each / name for each in layout.homes() for name in _OF_A_HOME),
        *(platformdirs.user_config_path() / name for name in _OF_SETTINGS),
    ]
    return list(map(home.resolved, started))


def _danger(place: Path, secrets: set[Path]) -> str | None:
    """What does not exist yet cannot be made read-only, so it must not lie in `place` at all."""
    for other in starting_places():
        if other.is_relative_to(place) or place.is_relative_to(other):
            return f"programs outside the sandbox are started from {other}"
    for other in (*secrets, *layout.code()):
        if place.is_relative_to(other):
            return f"{other} holds keys, a vault or wardfs's own code"
    for other in layout.private():
        if other.is_relative_to(place):
            return f"the sandbox has a writable {other} of its own"
    return None
