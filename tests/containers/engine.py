"""Stands in for a container engine: the example's own settings, carried out with namespaces.

The image's programs are this machine's. A setting that is not known here fails the test.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from tests.shared import REPO
from tests.wards import BIN, PATIENCE, eventually

EXAMPLE = REPO / "mount/compose.yaml"
# For the engine itself, or with no bearing on what a container can reach.
_OTHERS = {"build", "image", "restart", "depends_on", "healthcheck", "init"}
_SYSTEM = [
    name for name in ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64") if Path(name).exists()
]
_HOST = """
umount --all --lazy --types fuse.wardfs
mount --bind "$0" "$0" && mount --make-shared "$0" && echo ready && read -r _
"""


def image_of(build):
    """The last stage's files, environment and entry point."""
    context = (EXAMPLE.parent / build["context"]).resolve()
    stage = (context / build["dockerfile"]).read_text().replace("\\\n", " ").split("\nFROM ")[-1]
    files, env, entry = [], {}, []
    for verb, _, rest in (line.partition(" ") for line in stage.splitlines()[1:]):
        if verb == "ENV":
            env |= dict(each.split("=", 1) for each in shlex.split(rest))
        elif verb == "ENTRYPOINT":
            entry = json.loads(rest)
        elif verb == "COPY" and rest.startswith("--from"):
            files += [(each, each) for each in sorted({sys.base_prefix, str(REPO), sys.prefix})]
            files.append((BIN / "wardfs", f"{rest.split()[-1]}/bin/wardfs"))
        elif verb == "COPY":
            files.append((context / rest.split()[0], rest.split()[1]))
        else:
            assert verb == "RUN"
    return [each for each in files if not str(each[1]).startswith("/usr")], env, entry


def _child(pid):
    """Of a program that forks once."""
    return int(eventually(lambda: Path(f"/proc/{pid}/task/{pid}/children").read_text()))


class Host(ExitStack):
    """A machine of its own, whose processes and mounts all end with it."""

    def __init__(self, base):
        super().__init__()
        self.base, self.agent = base, base / "agent"
        self.agent.mkdir(0o755)
        text = re.sub(r"\$\{AGENT_DIR:-.*?\}", str(self.agent), EXAMPLE.read_text())
        self.services = yaml.safe_load(text)["services"]
        apart = ("unshare", "--mount", "--pid", "--kill-child", "--mount-proc")
        first = self.spawn(*apart, "sh", "-c", _HOST, self.agent, stdout=subprocess.PIPE)
        assert first.stdout.readline() == b"ready\n"
        self.enter = ("nsenter", "--mount", "--pid", "--target", str(_child(first.pid)))
        self._first = first

    def spawn(self, *command, **options):
        return self.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, **options))

    def __exit__(self, *failure):
        self._first.kill()
        super().__exit__(*failure)
        subprocess.run(["chattr", "-i", self.agent / "workspace"], capture_output=True)

    def start(self, name, *arguments, **changes):
        return Container(self, name, {**self.services[name], **changes}, arguments)


class Container:
    def __init__(self, host, name, settings, arguments):
        self._check = settings.get("healthcheck", {}).get("test", [])[1:]
        left = {key: value for key, value in settings.items() if key not in _OTHERS}
        files, env, entry = [], {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}, []
        if "build" in settings:
            files, env, entry = image_of(settings["build"])
        layout = [
            w for pair in [*((each, each) for each in _SYSTEM), *files] for w in ("image", *pair)
        ]
        for device in ("/dev/null", "/dev/urandom", *left.pop("devices", ())):
            layout += ["bind", device, device, "private"]
        for place in left.pop("tmpfs", ()):
            layout[:0] = ["tmpfs", place]
        for volume in left.pop("volumes"):
            (source := host.base / volume["source"]).mkdir(exist_ok=True)
            how = volume.get("bind", {}).get("propagation", "rprivate")
            layout += ["bind", source, volume["target"], how]
        layout += ["read-only"] * left.pop("read_only", False)

        assert left.pop("cap_drop") == ["ALL"]
        caps = ",".join(["-all", *(f"+{each.lower()}" for each in left.pop("cap_add", ()))])
        uid, gid = left.pop("user", "0:0").split(":")
        self._confined = [
            *("setpriv", f"--reuid={uid}", f"--regid={gid}", "--clear-groups"),
            *("--inh-caps=-all", f"--bounding-set={caps}"),
            *["--no-new-privs"] * ("no-new-privileges=true" in left.pop("security_opt")),
            *("env", "-i", "-C", left.pop("working_dir", "/"), "HOME=/root"),
            *(f"{key}={value}" for key, value in env.items()),
        ]
        has_own_pids = left.pop("pid", None) != "host"
        command = [*entry, *left.pop("command", arguments)]
        assert not left

        (root := host.base / "root").mkdir(exist_ok=True)
        self._log = host.base / f"{name}.log"
        with self._log.open("wb") as log:
            self._outer = host.spawn(
                *host.enter,
                *("unshare", "--mount", "--propagation", "unchanged"),
                *["--pid", "--kill-child"] * has_own_pids,
                *(Path(__file__).with_name("start"), root, *layout, "--"),
                *self._confined,
                *command,
                stdout=log,
                stderr=log,
            )
        self.pid = _child(self._outer.pid)
        if has_own_pids:
            self.pid = _child(self.pid)
        eventually(self._has_started, PATIENCE)

    def _has_started(self):
        with suppress(OSError):
            if "NoNewPrivs:\t1" in Path(f"/proc/{self.pid}/status").read_text():
                return True
        return not self.is_running()

    def is_running(self):
        return self._outer.poll() is None

    def logs(self):
        return self._log.read_text()

    def exec(self, *command):
        enter = ("nsenter", "--mount", "--pid", "--target", str(self.pid))
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "timeout": PATIENCE}
        return subprocess.run([*enter, *self._confined, *command], text=True, **options)

    def sh(self, script):
        return self.exec("sh", "-c", script)

    def healthy(self):
        def passes():
            time.sleep(0.3)  # a check starts five programs, which would starve the daemon's start
            assert self.is_running(), self.logs()
            return self.exec(*self._check).returncode == 0

        eventually(passes, 2 * PATIENCE)
        return self

    def wait(self):
        return self._outer.wait(PATIENCE)

    def stop(self, how=signal.SIGTERM):
        os.kill(self.pid, how)
        return self.wait()
