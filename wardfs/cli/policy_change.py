"""Says what a new ward.toml would protect less, before it is signed."""

from wardfs.cli import output
from wardfs.cli.session import Session
from wardfs.client.ward import send_signed
from wardfs.messages import LONGEST_UNANNOUNCED, requests


def show_losses(ward: Session, new_policy: bytes) -> list[str]:
    """Returns what it printed. The outcome's warnings will have the same lines."""
    query, needs_key = requests.Losses(data=new_policy), len(new_policy) > LONGEST_UNANNOUNCED // 2
    lines: list[str] = send_signed(ward, query) if needs_key else ward.ask(query)
    for line in lines:
        output.warn(line)
    return lines
