"""What the command of `as-owner` sees: the machine as usual, less the ways to the owner's key."""

import os
import pwd
from contextlib import suppress
from pathlib import Path

from wardfs import home
from wardfs.home import Record
from wardfs.sandbox import layout, openings
from wardfs.sandbox.layout import Layout

_AGENT = Path("/run/ssh-agent.sock")
_SPARE_HOME = Path("/run/home")
_OF_A_USER = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


def other_user(record: Record) -> tuple[int, int] | None:
    """The folder's owner, if we are root and that is another: root lends a command no rights."""
    if os.geteuid() or not (top := record.vault.stat()).st_uid:
        return None
    return top.st_uid, top.st_gid


def laid_out(record: Record, mentions: list[str], user: tuple[int, int] | None) -> Layout:
    seen = _for_another(record, mentions, user) if user else _for_ourselves(record)
    seen.bind(record.directory, record.directory, writable=True)
    for place in sorted({record.directory, *layout.secrets(record), *layout.code()}):
        seen.pin_parents(place)
    return seen


def _for_ourselves(record: Record) -> Layout:
    """Editors and sync tools keep their state all over the home folder, so that is writable."""
    ssh = {home.resolved(each / ".ssh") for each in layout.homes()}
    usual = {*ssh, *layout.private()} - {Path("/run"), _runtime_folder()}
    seen = Layout(record, [], writable=[Path("/")], shared=usual)
    wards = [each.directory for each in home.survey(everyones=True)[0]]
    searched = (home.resolved(each) for each in os.get_exec_path() if os.path.isabs(each))
    for place in sorted({*ssh, *searched, *layout.code(), *openings.starting_places()}):
        is_usual = seen.is_writable(place) and not any(map(place.is_relative_to, wards))
        if is_usual and os.path.exists(place):
            seen.bind(place, place, writable=False)
    if (agent := os.environ.get("SSH_AUTH_SOCK")) and Path(agent).is_socket():
        seen.bind(Path(agent).resolve(), _AGENT, writable=False)
        seen.environment["SSH_AUTH_SOCK"] = str(_AGENT)
    return seen


def _for_another(record: Record, mentions: list[str], user: tuple[int, int]) -> Layout:
    """The user is the familiar's, so the command gets a /tmp and a home that it cannot reach.

    That home covers the familiar's own, where ssh would look whatever HOME says.
    """
    seen, place = Layout(record, mentions), _SPARE_HOME
    with suppress(KeyError, OSError):
        account = pwd.getpwuid(user[0])
        seen.environment.update(USER=account.pw_name, LOGNAME=account.pw_name)
        if os.stat(account.pw_dir).st_uid == user[0]:
            place = home.resolved(account.pw_dir)
    if place.is_relative_to(record.directory):
        place = _SPARE_HOME
    (homes := home.data_folder() / "homes").mkdir(0o700, parents=True, exist_ok=True)
    (own := homes / str(user[0])).mkdir(0o700, exist_ok=True)
    os.chown(own, *user)
    seen.bind(own, place, writable=True)
    seen.environment = {k: v for k, v in seen.environment.items() if k not in _OF_A_USER}
    seen.environment["HOME"] = str(place)
    return seen


def _runtime_folder() -> Path:
    return home.resolved(os.environ.get("XDG_RUNTIME_DIR") or "/run")
