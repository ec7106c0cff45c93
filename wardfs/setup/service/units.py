"""A ward's systemd unit: the system's for a system ward, and else the user's."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs

from wardfs import disk
from wardfs.errors import BadInput, WardError
from wardfs.home import Record
from wardfs.text import visible

FILES = Path(__file__).parents[1] / "files"

_TEMPLATE = "wardfs@.service"
_LONGEST = 253  # a file's name, less the `.d` of the drop-in's folder
_PATIENCE = 3600  # seconds. systemd gives up by itself on a start that makes no progress


def name_for(directory: Path) -> str:
    """A folder's unit name, as `systemd-escape --path --template` spells it."""
    raw = os.fsencode(directory).strip(b"/")
    safe = re.sub(rb"^\.|[^\w:./]", lambda odd: rb"\x%02x" % odd[0][0], raw)
    return _TEMPLATE.replace("@", f"@{safe.decode().replace('/', '-')}")


def check_name(directory: Path) -> None:
    if len(name_for(directory)) > _LONGEST:
        raise BadInput(
            f"The path {visible(str(directory))} is too long for a systemd unit's name. "
            "Move the folder to a shorter one."
        )


def system_runs() -> bool:
    return os.path.isdir("/run/systemd/system")


def put(file: Path, text: str, mode: int = 0o644) -> None:
    """Write a file whole or not at all, and readable whatever the umask."""
    if not file.parent.is_dir():
        file.parent.mkdir(parents=True)
        file.parent.chmod(0o755)
    disk.replace(file, os.fsencode(text), mode)


class Unit:
    def __init__(self, record: Record) -> None:
        self._record = record
        self.name = name_for(record.directory)
        if record.is_system:
            self.folder, self._template = Path("/etc/systemd/system"), FILES / _TEMPLATE
        else:
            self.folder = platformdirs.user_config_path("systemd") / "user"
            self._template = FILES / "user" / _TEMPLATE
        self._drop_in = self.folder / f"{self.name}.d" / "ward.conf"
        self._heading = f"# Written by wardfs, for the ward {record.state.name}.\n"
        self.systemctl = ["systemctl", "--system" if record.is_system else "--user"]

    @property
    def has_manager(self) -> bool:
        """Whether a systemd can run it. Not under a WARDFS_HOME, which keeps all in one folder."""
        if self._record.is_system:
            return system_runs()
        runtime = os.environ.get("XDG_RUNTIME_DIR", "")
        with suppress(OSError):
            is_ours = Path(runtime, "systemd/private").stat().st_uid == os.geteuid()
            return is_ours and bool(runtime) and not os.environ.get("WARDFS_HOME")
        return False

    @property
    def is_installed(self) -> bool:
        return self._settings().startswith(self._heading)

    @property
    def is_enabled(self) -> bool:
        return self.is_installed and bool(self._links())

    @property
    def has_its_python(self) -> bool:
        named = re.search(r'^ExecStart=":(.*?)" ', self._settings(), re.MULTILINE)
        return not named or os.path.exists(named[1].replace("%%", "%"))

    def install(self, *, enable: bool) -> None:
        check_name(self._record.directory)
        template = self._template.read_text()
        put(self.folder / _TEMPLATE, template)
        put(self._drop_in, self._heading + self._particulars(template))
        self.run("enable" if enable else "disable", self.name)  # either reloads

    def refresh(self) -> None:
        """Replace the unit of an earlier release. It would do, so a failure is not told of."""
        with suppress(OSError):
            template = self._template.read_text()
            if (self.folder / _TEMPLATE).read_text() != template:
                put(self.folder / _TEMPLATE, template)
                self.run("daemon-reload", check=False)

    def remove(self) -> None:
        if not self.is_installed:
            return
        if self.has_manager:
            self.run("stop", self.name, check=False)
        for file in (*self._links(), self._drop_in):
            file.unlink()
            with suppress(OSError):  # the user's own settings stay
                file.parent.rmdir()
        if not any(self.folder.glob("wardfs@?*.service.d/ward.conf")):
            (self.folder / _TEMPLATE).unlink(missing_ok=True)
        if self.has_manager:
            self.run("reset-failed", self.name, check=False)
            self.run("daemon-reload", check=False)

    def namesakes(self) -> list[Path]:
        """Other units and settings with this ward's path in their name, such as a harness's."""
        ending = "@" + self.name.partition("@")[2]
        files = (*self.folder.glob("*@*"), *self.folder.glob("*.wants/*@*"))
        return sorted(each for each in files if each.name.removesuffix(".d").endswith(ending))

    def why_it_failed(self) -> str:
        said = self.run("show", "--value", "--property=StatusText", self.name, check=False)
        flag = "" if self._record.is_system else "--user "
        return said or f"`journalctl {flag}-u '{self.name}'` has the cause."

    def run(self, *arguments: str, check: bool = True) -> str:
        try:
            done = subprocess.run(
                [*self.systemctl, "--no-ask-password", *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                cwd="/",
                timeout=_PATIENCE,
            )
        except subprocess.TimeoutExpired:
            raise WardError(f"systemd did not {arguments[0]} {self.name} in an hour.") from None
        if check and done.returncode:
            raise WardError(f"systemd would not {arguments[0]} the unit: {done.stderr.strip()}")
        return done.stdout.strip()

    def _links(self) -> list[Path]:
        links = (each / self.name for each in self.folder.glob("*.wants"))
        return [each for each in links if os.path.lexists(each)]

    def _settings(self) -> str:
        try:
            return os.fsdecode(self._drop_in.read_bytes())
        except OSError:
            return ""

    def _particulars(self, template: str) -> str:
        record = self._record
        lines = ["[Unit]"]
        for place in (record.directory.parent, record.state, Path(sys.prefix)):
            # This setting has no escapes. A folder further up is the next best.
            plain = next(p for p in (place, *place.parents) if re.fullmatch(r"[-\w./]+", str(p)))
            lines.append(f"RequiresMountsFor={plain}")
        data = quoted(f"WARDFS_HOME={record.data}")
        lines += ["", "[Service]", f"Environment={data}"]
        for key, rest in re.findall(r"^(Exec\w+)=:python3 (.*)", template, re.MULTILINE):
            lines += [f"{key}=", f"{key}={quoted(f':{sys.executable}')} {rest}"]
        return "\n".join([*lines, ""])


def quoted(text: str) -> str:
    safe = re.sub(r'[\0-\x1f"\\\udc80-\udcff]', lambda odd: rf"\x{ord(odd[0]) & 255:02x}", text)
    return f'"{safe.replace("%", "%%")}"'
