"""What mount.wardfs runs: `SOURCE DIR [-sfnv] [-o OPTIONS]`, with the statuses of mount(8)."""

import argparse
import logging
import os
import pwd
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from wardfs import home, mountpoint
from wardfs.cli.commands import mount
from wardfs.cli.render import output
from wardfs.cli.session import Session
from wardfs.errors import BadInput, NoDaemon, WardError
from wardfs.home import Record
from wardfs.text import some, visible

_USAGE, _FAILURE = 1, 32
# What a ward is anyway, and what is meant for mount(8) or systemd. Those two may add `dev,suid`.
_HARMLESS = {"", "defaults", "rw", "exec", "async", "relatime", "nosuid", "nodev", "suid", "dev"}
_HARMLESS |= {"auto", "noauto", "nofail", "_netdev", "nouser", "default_permissions"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_USAGE, f"{self.format_usage()}{self.prog}: {message}\n")


def main() -> int:
    parser = _Parser("mount.wardfs", description="Mount the ward at DIR.")
    parser.add_argument("source", help="`none`, or the ward's state folder")
    parser.add_argument("dir")
    parser.add_argument("-o", dest="options", action="append", default=[])
    parser.add_argument("-t", help="ignored")
    parser.add_argument("-s", dest="is_sloppy", action="store_true", help="skip unknown options")
    parser.add_argument("-f", dest="is_fake", action="store_true", help="check, and stop")
    parser.add_argument("-n", "-v", action="store_true", help="ignored")
    given = parser.parse_args()
    options = set(",".join(given.options).split(",")) - _HARMLESS
    odd = sorted(each for each in options if not each.lower().startswith(("x-", "comment=")))
    if odd and not given.is_sloppy:
        parser.error(f"a ward cannot be mounted with {some(odd)}. Leave that out.")
    logging.disable()
    try:
        ward = Session(_find(given.source, given.dir))
        if not given.is_fake:
            _mount(ward)
    except (WardError, OSError) as error:
        output.warn(f"mount.wardfs: {error}", "red")
        return _FAILURE
    return 0


def _find(source: str, directory: str) -> Record:
    state = Path(source)
    if state.is_absolute() and state.parent.name == "wards":
        _become(state.stat().st_uid)
        if state.resolve().parent.parent != home.SYSTEM:
            os.environ["WARDFS_HOME"] = str(state.parent.parent)
    place = home.resolved(directory)
    record = home.holding(place)
    if record is None or record.directory != place:
        raise BadInput(
            f"{visible(str(place))} is not the folder of a system ward, or of one of root's. For "
            "any other, give its state folder as the source: the one above its vault, which "
            "`wardfs status` names. `wardfs protect` makes a ward."
        )
    return record


def _become(uid: int) -> None:
    """A user's ward is never run as root: that user could have changed its store."""
    if os.geteuid() == 0 and uid:
        try:
            user = pwd.getpwuid(uid)
        except KeyError:
            raise BadInput(f"The ward belongs to uid {uid}, and there is no such user.") from None
        os.initgroups(user.pw_name, user.pw_gid)
        os.setgid(user.pw_gid)
        os.setuid(uid)
        os.environ.update(HOME=user.pw_dir, USER=user.pw_name, LOGNAME=user.pw_name)


def _mount(ward: Session) -> None:
    record = ward.record
    if not mountpoint.is_mounted(record.directory):
        with suppress(NoDaemon), record.locked():
            pass  # after `umount`, the last daemon takes a moment to end
    mount.ensure_mounted(ward, is_booting=True)


if __name__ == "__main__":
    sys.exit(main())
