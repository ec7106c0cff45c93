"""Says what a new ward.toml would protect less, before it is signed."""

from wardfs.cli import output
from wardfs.cli.session import Session
from wardfs.messages import requests


def show_losses(ward: Session, new_policy: bytes) -> list[str]:
    """Returns what it printed. The outcome's warnings will have the same lines."""
    lines: list[str] = ward.ask(requests.Losses(data=new_policy))
    for line in lines:
        output.warn(line)
    return lines
