"""Lends the user's ssh agent to a sandbox, unless it could then sign for the principal."""

from collections.abc import Collection
from pathlib import Path

from wardfs.client import ssh_agent
from wardfs.errors import BadInput, Refused
from wardfs.sandbox.layout import Layout

_PLACE = Path("/run/ssh-agent.sock")


def lend(layout: Layout, trusted: Collection[str]) -> None:
    """`trusted` are the fingerprints of the principal's keys."""
    address, held = ssh_agent.address(), ssh_agent.keys()
    if address is None or held is None:
        raise BadInput("No ssh agent answers. Start one with `eval $(ssh-agent)`, then `ssh-add`.")
    if any(key.fingerprint in trusted for key in held):
        raise Refused(
            "Nothing was run: your ssh agent holds a key that this ward trusts, so the command "
            "could sign as you. Use an agent with only the key for the remote, or run "
            "`git fetch` by itself first, and apply `git merge`."
        )
    layout.bind(Path(address).resolve(), _PLACE, writable=False)
    layout.environment["SSH_AUTH_SOCK"] = str(_PLACE)
