"""Can FUSE and bubblewrap be used here? Run as a module, it says what FUSE lacks and exits 1."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from wardfs import mountpoint
from wardfs.errors import WardError
from wardfs.text import argument, visible

_DEVICE = "/dev/fuse"
_PATIENCE = 30  # seconds
_RESTRICTS_NAMESPACES = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_NOT_LOADED = ("ImportError", "ModuleNotFoundError")
_NO_REASON = "no reason given"
_TRIAL_TYPE = "wardfs-trial"  # the AppArmor rules name it, and no hook takes it for a ward
# Root tries in a mount namespace of its own, since another user may own the way to the folder.
_TRIAL = """
import ctypes, os, sys, pyfuse3
if os.geteuid() == 0 and (libc := ctypes.CDLL(None)).unshare(0x20000) == 0:  # CLONE_NEWNS
    libc.mount(None, b"/", None, ctypes.c_ulong(0x44000), None)  # MS_REC | MS_PRIVATE
pyfuse3.init(pyfuse3.Operations(), sys.argv[1], {"nosuid", "nodev", f"subtype={sys.argv[2]}"})
pyfuse3.close(unmount=True)
"""


def missing() -> str | None:
    if not os.path.exists(_DEVICE):
        return (
            f"there is no {_DEVICE}. Run `sudo modprobe fuse`, or start the container with "
            f"`--device {_DEVICE}`."
        )
    if not os.access(_DEVICE, os.R_OK | os.W_OK):
        return f"this user may not open {_DEVICE}. Run `sudo chmod 666 {_DEVICE}`, its usual mode."
    if shutil.which("fusermount3") is None:
        return "fusermount3 is not installed. Run `sudo apt-get install fuse3`."
    return None


def mount_refused(directory: Path | None = None) -> str | None:
    """Why a trial mount fails, on that folder or on any. Only a real one tells."""
    if directory and (said := _trial_on(directory)) is None:
        return None
    place = tempfile.mkdtemp(prefix="wardfs-trial-")
    anywhere = _trial(place)
    try:
        os.rmdir(place)
    except OSError:
        return (
            f"a trial mount could not be unmounted ({anywhere or _NO_REASON}). "
            f"Mend that, and run `fusermount3 -u {place}`."
        )
    if anywhere is None:
        return _refused_there(directory, str(said)) if directory else None
    if anywhere.startswith(_NOT_LOADED):
        return f"pyfuse3 does not load ({anywhere}). Install libfuse3-dev, then wardfs again."
    return (
        f"a trial mount failed ({anywhere}). A container needs `--device {_DEVICE} "
        "--cap-add SYS_ADMIN --security-opt apparmor=unconfined`."
    )


def _refused_there(directory: Path, said: str) -> str:
    told = f"a trial mount on {visible(str(directory))} failed ({visible(said)}), but not elsewhere"
    if "Permission denied" not in said:
        return f"{told}. Mend that, or move the folder."
    rules, profiles = _shipped("wardfs-fusermount3"), "/etc/apparmor.d"
    return (
        f"{told}: AppArmor lets fusermount3 mount only in some folders, as on Ubuntu 25.04. Move "
        "the folder into your home, or run:\n"
        f"  sudo tee -a {profiles}/local/fusermount3 < {rules}\n"
        f"  sudo apparmor_parser -r {profiles}/fusermount3"
    )


def _trial_on(directory: Path) -> str | None:
    """fusermount3 takes only a folder that its user may write, as a ward's is while it mounts."""
    with ExitStack() as stack:
        if not os.access(directory, os.W_OK):
            with suppress(OSError):
                mode = stat.S_IMODE(directory.stat().st_mode)
                directory.chmod(mode | stat.S_IWUSR)
                stack.callback(directory.chmod, mode)
        said = _trial(str(directory))
        if (directory, f"fuse.{_TRIAL_TYPE}") in mountpoint.mounts():  # it was cut off
            subprocess.run(["fusermount3", "-uz", directory], capture_output=True, check=False)
        return said


def _trial(place: str) -> str | None:
    """Mount and unmount, in a process that Ctrl-C does not reach. Returns what went wrong."""
    command = [sys.executable, "-P", "-c", _TRIAL, place, _TRIAL_TYPE]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, errors="replace", process_group=0
    ) as done:
        try:
            said = done.communicate(timeout=_PATIENCE)[1].strip().splitlines() or [_NO_REASON]
        except subprocess.TimeoutExpired:
            os.killpg(done.pid, signal.SIGKILL)  # fusermount3 too
            said = [f"it hung for {_PATIENCE} seconds"]
    if not done.returncode:
        return None
    return said[-1] if said[-1].startswith(_NOT_LOADED) else said[0]


def sandbox_refused() -> str | None:
    """Why bubblewrap, which is installed, cannot make a sandbox for this user."""
    command = ["bwrap", "--ro-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "true"]
    try:
        done = subprocess.run(command, capture_output=True, timeout=_PATIENCE, check=False)
    except subprocess.TimeoutExpired:
        return f"bubblewrap hung for {_PATIENCE} seconds. Try `{' '.join(command)}`."
    if not done.returncode:
        return None
    said = visible(done.stderr.decode(errors="replace").strip()[:200].partition(". ")[0])
    with suppress(OSError):
        if _RESTRICTS_NAMESPACES.read_text().strip() == "1":
            return (
                f"AppArmor denies bubblewrap its user namespace, as on Ubuntu 24.04 ({said}). "
                "To allow it, run:\n"
                f"  sudo install -m 644 {_shipped('wardfs-bwrap')} /etc/apparmor.d\n"
                "  sudo apparmor_parser -r /etc/apparmor.d/wardfs-bwrap"
            )
    return (
        f"bubblewrap cannot make a sandbox ({said}). This user must be allowed user namespaces: "
        "see the sysctl user.max_user_namespaces, and a container's seccomp and AppArmor rules."
    )


def _shipped(name: str) -> str:
    return argument(str(Path(__file__).with_name("files") / name))


def require(*, trial: bool | Path) -> None:
    """Raise if FUSE cannot be used. Before a folder's files are moved, `trial` is that folder."""
    directory = trial if isinstance(trial, Path) else None
    if why := missing() or (mount_refused(directory) if trial else None):
        raise WardError(f"FUSE cannot be used here: {why}")


if __name__ == "__main__":
    try:
        require(trial=True)
    except WardError as error:
        sys.exit(str(error))
