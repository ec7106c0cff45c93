"""`wardfs status` of a healthy ward, without the libraries that take most of a command's time.

Shell prompts and monitors run it often. Whatever is out of the ordinary goes the usual way.
"""

import json
import os
import socket
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from wardfs import __version__, home, mountpoint
from wardfs.cli import printing, running, status_page, workdir
from wardfs.errors import WardError
from wardfs.home import Record

_REQUEST = json.dumps({"request": json.dumps({"op": "status"})}).encode() + b"\n"
_PATIENCE = 1  # seconds


def tell(directory: str | None, *, as_json: bool) -> bool:
    """False if it has printed nothing, and leaves the answer to `health.status`."""
    with suppress(WardError, OSError, ValueError, KeyError):
        start = os.path.join(workdir.HERE, os.path.expanduser(directory or ""))
        record = home.holding(home.resolved(start))
        if record and not record.is_system and mountpoint.is_mounted(record.directory):
            found = _asked(record)
            is_usual = found["version"] == __version__ and not found["warnings"]
            if is_usual and all(each["tension"] == "Holds" for each in found["surfaces"]):
                running.run(lambda: printing.print_json(found) if as_json else _show(record, found))
                return True
    return False


def _asked(record: Record) -> Any:
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as answers:
        link.settimeout(_PATIENCE)
        with record.socket_address() as address:
            link.connect(address)
        answers.readline()  # the greeting
        link.sendall(_REQUEST)
        while "progress" in (answer := json.loads(answers.readline())):
            pass
    return answer["result"]


def _show(record: Record, found: dict[str, Any]) -> None:
    surfaces = [SimpleNamespace(**each) for each in found["surfaces"]]
    status: Any = SimpleNamespace(**found | {"surfaces": surfaces})
    status_page.show(record, status)
