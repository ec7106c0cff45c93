"""What all system wards share on a machine: a user, their folders, and the helper for fstab."""

import os
import shlex
import subprocess
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from wardfs import exposure, home
from wardfs.errors import Refused, WardError
from wardfs.home import Record
from wardfs.setup import transfer
from wardfs.setup.service import units

HELPER = Path("/sbin/mount.wardfs")

_SETTINGS = {kind: Path(f"/etc/{kind}.d/wardfs.conf") for kind in ("sysusers", "tmpfiles")}


def require(directory: Path) -> None:
    if os.geteuid():
        raise Refused("--system needs root. Run the same command with sudo.")
    if not units.system_runs():
        raise WardError(
            "--system needs systemd, which does not run here. In a container, leave it out, and "
            "run `wardfs mount --foreground` as root with the agent as another user."
        )
    units.check_name(directory)


def vet(directory: Path, familiar: int, keys: Iterable[Path], trusted: Collection[str]) -> None:
    """Refuses code, a vault or a key that the familiar's user could change."""
    found = [*exposure.of_installation(familiar, home.SYSTEM / "wards" / "new")]
    if familiar:
        found += [each for key in keys for each in exposure.of_key(familiar, key)]
        found += exposure.of_trusted(familiar, trusted)
    exposure.refuse(directory, found)


def prepare() -> None:
    for kind, file in _SETTINGS.items():
        units.put(file, (units.FILES / f"wardfs.{kind}").read_text())
        command = [f"systemd-{kind}", *(["--create"] if kind == "tmpfiles" else []), str(file)]
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=120)
        if done.returncode:
            raise WardError(f"{command[0]} failed, and no file was moved: {done.stderr.strip()}")
    script = (units.FILES / HELPER.name).read_text()
    with suppress(OSError):  # /sbin may be read-only, and only fstab needs this
        if not HELPER.exists() or _is_our_helper():
            units.put(HELPER, script.replace("=\n", f"={shlex.quote(sys.executable)}\n", 1), 0o755)


def withdraw(record: Record) -> None:
    transfer.remove(record.front.parent, record.front.name)


def tidy() -> None:
    """Remove the shared files after the last ward. The user stays, as is usual: it owns no file."""
    if not any((home.SYSTEM / "wards").glob("*/ward.json")):
        for file in _SETTINGS.values():
            file.unlink(missing_ok=True)
        if _is_our_helper():
            HELPER.unlink()


def _is_our_helper() -> bool:
    """Whether we wrote it. One from a package or the administrator has no Python filled in."""
    return HELPER.is_file() and b"\npython=\n" not in HELPER.read_bytes()
