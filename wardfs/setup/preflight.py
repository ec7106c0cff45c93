"""Can FUSE be used here? Run as a module, it says what is missing and exits 1."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile

from wardfs.errors import WardError

_DEVICE = "/dev/fuse"
_PATIENCE = 30  # seconds
_TRIAL = """
import sys, pyfuse3
pyfuse3.init(pyfuse3.Operations(), sys.argv[1], {"nosuid", "nodev"})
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


def mount_refused() -> str | None:
    """Why a trial mount fails. Only a real one tells, and must do so before any file is moved."""
    place = tempfile.mkdtemp(prefix="wardfs-trial-")
    command = [sys.executable, "-P", "-c", _TRIAL, place]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, errors="replace", process_group=0
    ) as done:
        try:
            said = done.communicate(timeout=_PATIENCE)[1].strip().splitlines()
        except subprocess.TimeoutExpired:
            os.killpg(done.pid, signal.SIGKILL)  # fusermount3 too
            said = [f"it hung for {_PATIENCE} seconds"]
    said = said or ["no reason given"]
    try:
        os.rmdir(place)
    except OSError:
        return (
            f"a trial mount could not be unmounted ({said[0]}). "
            f"Mend that, and run `fusermount3 -u {place}`."
        )
    if not done.returncode:
        return None
    if said[-1].startswith(("ImportError", "ModuleNotFoundError")):
        return f"pyfuse3 does not load ({said[-1]}). Install libfuse3-dev, then wardfs again."
    return (
        f"a trial mount failed ({said[0]}). A container needs `--device {_DEVICE} "
        "--cap-add SYS_ADMIN --security-opt apparmor=unconfined`."
    )


def require(*, trial: bool) -> None:
    if why := missing() or (mount_refused() if trial else None):
        raise WardError(f"FUSE cannot be used here: {why}")


if __name__ == "__main__":
    try:
        require(trial=True)
    except WardError as error:
        sys.exit(str(error))
