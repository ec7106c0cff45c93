"""Trades a ticket for credentials of this machine's own. Their secret half never leaves it."""

import time

from wardfs.errors import Refused
from wardfs.fleet import credentials, files, membership, protocol, subjects, wire
from wardfs.fleet.membership import Login, Membership, Ticket
from wardfs.messages import timestamp


class Attempt(files.Stored):
    """Kept until the hub's answer is, so that the same ticket works again if that is lost."""

    ticket: str
    seed: str


async def join(ticket: Ticket, *, sends_texts: bool) -> Membership:
    file = files.folder() / "joining.json"
    attempt = files.read(Attempt, file, "Delete it, and join again.")
    if attempt is None or attempt.ticket != ticket.login.name:
        attempt = Attempt(ticket=ticket.login.name, seed=credentials.new_seed(credentials.USER))
        files.write(file, attempt)
    try:
        async with wire.connected(ticket.servers, ticket.login) as hub:
            jwt = await hub.ask(subjects.HUB, protocol.Join(key=credentials.public(attempt.seed)))
    except wire.NotAdmitted:
        is_expired = time.time() >= ticket.expires
        cause = f"expired at {timestamp(ticket.expires * 10**9)}" if is_expired else "is not valid"
        raise Refused(
            f"That ticket {cause}. Get a new one from `wardfs fleet invite {ticket.name}`."
        ) from None
    except wire.Unreachable as error:
        error.add_note("The ticket still works, until it expires.")
        raise
    login = wire.read(Login, {"name": ticket.name, "jwt": jwt, "seed": attempt.seed})
    member = Membership(servers=ticket.servers, login=login, sends_texts=sends_texts)
    files.write(membership.file(ticket.role), member)
    file.unlink()
    return member
