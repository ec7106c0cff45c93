"""Lends the user's ssh agent to a sandbox, unless it could then sign for the principal."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from wardfs.errors import BadInput, Refused
from wardfs.sandbox.layout import Layout

_PLACE = Path("/run/ssh-agent.sock")
_NO_AGENT = 2  # ssh-add's exit status


def lend(layout: Layout, principal_keys: Iterable[str]) -> None:
    address = os.environ.get("SSH_AUTH_SOCK")
    held = subprocess.run(["ssh-add", "-L"], capture_output=True, check=False) if address else None
    if not address or held is None or held.returncode == _NO_AGENT:
        raise BadInput("No ssh agent answers. Start one with `eval $(ssh-agent)`, then `ssh-add`.")
    if any(key.split()[1].encode() in held.stdout for key in principal_keys):
        raise Refused(
            "Nothing was run: your ssh agent holds a key that this ward trusts, so the command "
            "could sign as you. Use an agent with only the key for the remote."
        )
    layout.bind(Path(address).resolve(), _PLACE, writable=False)
    layout.environment["SSH_AUTH_SOCK"] = str(_PLACE)
