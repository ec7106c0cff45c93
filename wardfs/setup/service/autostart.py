"""Whether a ward returns after a reboot, and arranging that it does."""

import os
import pwd
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wardfs import mountpoint
from wardfs.errors import WardError
from wardfs.home import Record
from wardfs.setup.service.units import Unit
from wardfs.text import argument

_LINGERING = Path("/var/lib/systemd/linger")


class Outlook(NamedTuple):
    told: str
    fix: str | None = None  # None if it returns at boot


def arrange(record: Record, *, wanted: bool) -> str | None:
    """Returns what went wrong with a user's unit, which a ward can do without."""
    unit = Unit(record)
    if record.is_system:
        record.publish()
        unit.install(enable=wanted)
    elif unit.has_manager and (wanted or unit.is_installed):
        try:
            unit.install(enable=wanted)
        except (WardError, OSError) as error:
            with suppress(OSError):
                unit.remove()
            return f"The ward has no unit of your systemd. {error}"
    return None


def outlook(record: Record) -> Outlook:
    unit = Unit(record)
    again = f"`{record.program} protect {argument(str(record.directory))}`"
    if unit.is_installed and not unit.has_its_python:
        told = "the ward will not return: its unit runs a wardfs that has been moved or removed."
        return Outlook(told, f"Run {again} again.")
    if is_in_fstab(record.directory):
        return Outlook("the ward returns at boot, by its line in /etc/fstab.")
    if not unit.is_enabled:
        fix = f"Run `{record.program} mount --all` after one"
        more = f", or {again} now to have systemd do it." if unit.has_manager else "."
        return Outlook("the ward does not return by itself.", fix + more)
    if not record.is_system and not lingers():
        told = "the ward returns when you log in, and stops when your last session ends."
        return Outlook(told, "To keep it up from boot, run `loginctl enable-linger`.")
    return Outlook(f"the ward returns at boot, as {unit.name}.")


def is_in_fstab(directory: Path, *, even_noauto: bool = False) -> bool:
    with suppress(OSError):
        for line in Path("/etc/fstab").read_bytes().splitlines():
            source, place, kind, options, *_ = *line.split(), b"", b"", b"", b""
            is_ours = (mountpoint.unescaped(place), kind) == (directory, b"wardfs")
            if is_ours and not source.startswith(b"#"):
                return even_noauto or b"noauto" not in options.split(b",")
    return False


def lingers() -> bool:
    with suppress(KeyError):
        return (_LINGERING / pwd.getpwuid(os.geteuid()).pw_name).exists()
    return False
