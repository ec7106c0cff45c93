"""A machine that really boots systemd, in namespaces and memory of its own.

It has wardfs installed from a wheel in /opt/wardfs, and three users: `agent`, the familiar;
`ida`, the owner; and `root`.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.shared import unavailable
from tests.wards import PATIENCE, SAMPLE, eventually
from wardfs import mountpoint

USERS = {"root": 0, "agent": 4201, "ida": 4202}
_WITH_US = ("setpriv", "--pdeathsig=KILL")  # a test run that is killed leaves no machine behind
INSTALL = f"""
useradd -m -u {USERS["agent"]} agent
useradd -m -u {USERS["ida"]} ida
{shlex.quote(str(Path(sys.executable).resolve()))} -m venv --without-pip /opt/wardfs
echo /opt/borrowed > "$(echo /opt/wardfs/lib/python*/site-packages)/borrowed.pth"
/opt/wardfs/bin/python -m pip install -q --ignore-installed --no-index --no-deps /opt/dist/*.whl
ln -s /opt/wardfs/bin/wardfs /usr/local/bin/
"""


def _new_cgroup():
    top = next((place for place, kind in mountpoint.mounts() if kind == "cgroup2"), None)
    if os.geteuid() or top is None or not os.access(top, os.W_OK):
        unavailable("booting systemd needs root, and a cgroup2 hierarchy that it may write to")
    if not Path("/lib/systemd/systemd").exists() or not shutil.which("dbus-daemon"):
        unavailable("systemd or D-Bus is not installed")
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    cgroup = Path(tempfile.mkdtemp(prefix="wardfs-test-", dir=top / own))
    cgroup.chmod(0o755)  # for the users' managers
    return cgroup


class Machine:
    def __init__(self, place, dist):
        self._cgroup, self._init = _new_cgroup(), None
        shown = [dist, "/opt/dist", sysconfig.get_path("purelib"), "/opt/borrowed"]
        if not Path(sys.base_prefix).is_relative_to("/usr"):
            shown += [Path(sys.base_prefix).resolve()] * 2
        script = Path(__file__).with_name("boot.sh")
        self._power = subprocess.Popen(
            [*_WITH_US, "unshare", "--mount", "bash", script, place, self._cgroup, *shown],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            umask=0o022,
        )

    def boot(self):
        print(file=self._power.stdin, flush=True)
        parent = int(self._power.stdout.readline())
        children = Path(f"/proc/{parent}/task/{parent}/children")
        self._init = int(eventually(children.read_text))
        socket = Path(f"/proc/{self._init}/root/run/systemd/private")
        eventually(lambda: Path(f"/proc/{self._init}/comm").read_text() == "systemd\n", PATIENCE)
        eventually(socket.exists, PATIENCE)
        state = self.run("systemctl is-system-running --wait").stdout
        assert state == "running\n", self.run("systemctl --failed; journalctl -n 60").stdout

    def reboot(self, *, power_cut=False):
        os.kill(self._init, signal.SIGKILL if power_cut else signal.SIGRTMIN + 4)
        self._init = None
        assert self._power.stdout.readline() == "down\n"
        self.boot()

    def close(self):
        with suppress(ProcessLookupError, TypeError):
            os.kill(self._init, signal.SIGKILL)
        self._power.communicate(timeout=PATIENCE)
        self._cgroup.rmdir()

    def command(self, script, user="root"):
        uid = USERS[user]
        env = {
            "PATH": "/usr/local/bin:/usr/bin:/usr/sbin",
            "HOME": f"/home/{user}" if uid else "/root",
            "LANG": "C.UTF-8",
            "XDG_RUNTIME_DIR": f"/run/user/{uid}",
        }
        return [
            *("nsenter", f"--target={self._init}", "--all", "--root", "--wd"),
            *("setpriv", f"--reuid={uid}", f"--regid={user}", "--init-groups"),
            *("env", "-i", *(f"{name}={value}" for name, value in env.items())),
            *("bash", "-ec", script),
        ]

    def run(self, script, user="root", input=""):
        done = subprocess.run(
            self.command(script, user),
            input=input,
            capture_output=True,
            errors="surrogateescape",
            timeout=PATIENCE,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def sh(self, script, user="root", **options):
        """What a script that must succeed has printed."""
        done = self.run(script, user, **options)
        assert done.returncode == 0, (script, done.stdout, done.stderr)
        return done.stdout.strip()

    def fails(self, script, user="root"):
        done = self.run(script, user)
        assert done.returncode, (script, done.stdout, done.stderr)
        return done.stderr

    def json(self, arguments, user="root"):
        done = self.run(f"wardfs {arguments} --json", user)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def until(self, script, user="root"):
        eventually(lambda: self.run(script, user).returncode == 0, PATIENCE)

    def populate(self, folder, owner="agent"):
        quoted = shlex.quote(folder)
        steps = [f"mkdir -p {quoted}; cd {quoted}"]
        for name, text in SAMPLE.items():
            steps.append(f"mkdir -p $(dirname {name}); printf %s {shlex.quote(text)} > {name}")
        self.sh("\n".join([*steps, f"chown -R {owner}: ."]))

    def protect(self, folder, options="--system"):
        self.populate(folder)
        return self.json(f"protect {shlex.quote(folder)} {options}")

    def property(self, unit, name, user="root"):
        manager = "--system" if user == "root" else "--user"
        return self.sh(f"systemctl {manager} show --value -p {name} {shlex.quote(unit)}", user)

    def findings(self, arguments="", user="root"):
        found = self.json(f"doctor {arguments}", user)["findings"]
        # Parts of this machine's /proc are covered, so a plain user can make no sandbox on it.
        return {each["check"]: each["severity"] for each in found if each["check"] != "sandbox"}
