"""`wardfs status` of a healthy ward, without the libraries that take most of a command's time.

Shell prompts and monitors run it often. Whatever is out of the ordinary goes the usual way.
"""

import json
import os
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from wardfs import __version__, control_socket, home, mountpoint
from wardfs.cli import running, workdir
from wardfs.cli.render import output, status_page
from wardfs.errors import WardError
from wardfs.home import Record

_REQUEST = json.dumps({"request": json.dumps({"op": "status"})}).encode() + b"\n"
_PATIENCE = 1  # seconds


def tell(directory: str | None, *, as_json: bool) -> bool:
    """Print the status. False if it printed nothing, and leaves that to the `status` command."""
    with suppress(WardError, OSError, ValueError, KeyError):
        start = os.path.join(workdir.HERE, os.path.expanduser(directory or ""))
        record = home.holding(home.resolved(start))
        if record and not record.is_system and mountpoint.is_mounted(record.directory):
            with control_socket.connected(record, _PATIENCE) as link:
                link.socket.sendall(_REQUEST)
                found = link.result()
            is_usual = found["version"] == __version__ and not found["warnings"]
            if is_usual and all(each["tension"] == "Holds" for each in found["surfaces"]):
                running.run(lambda: output.print_json(found) if as_json else _show(record, found))
                return True
    return False


def _show(record: Record, found: dict[str, Any]) -> None:
    surfaces = [SimpleNamespace(**each) for each in found["surfaces"]]
    status: Any = SimpleNamespace(**found | {"surfaces": surfaces})
    status_page.show(record, status)
