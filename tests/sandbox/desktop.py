"""An ordinary user's machine, in namespaces of the test's own, with a ward that they protected.

/tmp, /run, /home, the network and the processes are its own, so nothing in it is the real
machine's, and all of it ends with the test.
"""

import shlex
import subprocess
import sys
from pathlib import Path

from tests.shared import REPO
from tests.wards import BIN, PATIENCE

UID = 65534  # fusermount3 wants a user that has a name
HOME = "/home/ida"
WARD = f"{HOME}/agents/live/wren"
CODE = f"{HOME}/agents/code"


def _script():
    """Python may lie in a folder that only root can enter, or in one that is covered here."""
    kept = sorted({Path(sys.base_prefix).resolve(), Path(sys.prefix).resolve(), REPO})
    tops = {"/tmp", "/home", *(f"/{p.parts[1]}" for p in kept if p.parts[1] not in ("usr", "opt"))}
    lines = ["set -e", "mount -t tmpfs -o mode=755 none /run"]
    binds = [(shlex.quote(str(place)), f"/run/kept/{n}") for n, place in enumerate(kept)]
    lines += [f"mkdir -p {held}; mount --bind -o ro {place} {held}" for place, held in binds]
    lines += [f"mount -t tmpfs -o mode={1777 if t == '/tmp' else 755} none {t}" for t in tops]
    lines += [f"mkdir -p {place}; mount --bind {held} {place}" for place, held in binds]
    return "\n".join(
        [
            *lines,
            "mknod -m 666 /run/fuse c 10 229; mount --bind /run/fuse /dev/fuse",
            f"mkdir -p {WARD}/memory {CODE} {HOME}/.ssh /run/user/{UID}",
            f"cp -a {REPO}/wardfs {REPO}/coven_threads {CODE}",
            f"for f in {WARD}/SOUL.md {WARD}/memory/a.md {HOME}/.bashrc {HOME}/.ssh/id_ed25519",
            'do echo "# text" > $f; done',
            f"chown -R {UID}:{UID} {HOME} /run/user/{UID}",
            "mount --make-rshared /",  # as systemd has it
            "echo ready; cat",
        ]
    )


class Desktop:
    def __init__(self, stack):
        self._stack = stack
        self.cwd = "/"
        self.env = {
            "HOME": HOME,
            "PATH": f"{BIN}:/usr/bin:/bin:/usr/sbin",
            "PYTHONPATH": CODE,
            "XDG_RUNTIME_DIR": f"/run/user/{UID}",
            "LANG": "C.UTF-8",
        }
        command = ["unshare", "-mnpf", "--mount-proc", "--kill-child", "bash", "-c", _script()]
        machine = self._start(command)
        assert machine.stdout.readline() == "ready\n"
        self._first = Path(f"/proc/{machine.pid}/task/{machine.pid}/children").read_text().strip()
        self.shell(f"wardfs protect --no-autostart {WARD}")

    def as_user(self, script):
        enter = ["nsenter", "-t", self._first, "-m", "-n", "-p"]
        become = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"]
        return [*enter, *become, "bash", "-ec", f"cd; {script}"]

    def shell(self, script, input="", check=True):
        options = {"capture_output": True, "text": True, "timeout": PATIENCE, "input": input}
        done = subprocess.run(self.as_user(script), env=self.env, **options)
        assert not (check and done.returncode), done.stderr
        return done

    def start(self, script):
        return self._start(self.as_user(script))

    def _start(self, command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        process = self._stack.enter_context(subprocess.Popen(command, env=self.env, **pipes))
        self._stack.callback(process.kill)
        return process
