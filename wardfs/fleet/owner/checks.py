"""Checks that what a ward is said to have answered is what a signature would be bound to.

An approval names a digest, and an edit the hash of the text that it replaces. The hub relays both
the hash and the text, so it could show a harmless text beside the hash of another. Here each hash
is worked out again from the text that will be shown.
"""

import json
import stat
from typing import Any

from blake3 import blake3

from wardfs.errors import Refused
from wardfs.fleet import wire
from wardfs.messages import Message, history, replies, requests, views
from wardfs.messages.replies import ProposalDetail


def must_fit(request: Message, answer: Any, shown: ProposalDetail | None) -> None:
    """`shown` is the proposal that the request is about, as the owner has seen it."""
    if not _fits(request, answer, shown):
        raise Refused(
            "What came through the hub does not fit its own hashes, so it is not shown, and "
            "nothing more is signed. The hub or that host may be in the wrong hands. "
            "Look on the host itself."
        )


def _fits(request: Message, answer: Any, shown: ProposalDetail | None) -> bool:
    match request:
        case requests.Proposal():
            proposal = wire.read(ProposalDetail, answer)
            is_it = isinstance(request.which, str) or proposal.id == request.which
            return is_it and _is_whole(proposal)
        case requests.Split():
            parts = [wire.read(ProposalDetail, each) for each in answer]
            return bool(shown and shown.digest == request.digest and _are_parts_of(shown, parts))
        case requests.Sides():
            sides = wire.read(replies.Sides, answer)
            return sides.hash == (_hash(sides.current) or "")
        case history.Show():
            content = wire.read(history.Content, answer)
            return content.hash == _hash(content.data)
        case views.Threads():
            knot = wire.read(views.Knot, answer)
            return knot.in_vault_hash is None or knot.in_vault_hash == _hash(knot.in_vault)
    return True


def _is_whole(proposal: ProposalDetail) -> bool:
    """Whether its digest names just these edits, and its labels hide none of them."""
    edits = proposal.edits
    if proposal.files != len(edits) or not edits:
        return False
    if any(each.is_link != stat.S_ISLNK(each.mode or 0) for each in edits):
        return False
    if proposal.action == "delete" and any(each.after is not None for each in edits):
        return False
    return proposal.digest in _digests(proposal)


def _digests(proposal: ProposalDetail) -> set[str]:
    """As `Proposals.digest` in the store. A single move has two, since it may be an exchange."""
    edits, moved = proposal.edits, proposal.moved
    said = [(each.path, _hash(each.before), _hash(each.after), each.mode) for each in edits]
    targets = {each.path: each.moves_to for each in edits if each.moves_to}
    moves: list[str | None] = [None]
    if targets.keys() != set(moved) or (targets and proposal.moves_to):
        return set()
    if targets:
        moves = [json.dumps({path: targets[path] for path in moved})]
    elif proposal.moves_to:
        moves = [json.dumps([proposal.path, proposal.moves_to, both]) for both in (False, True)]
    return {blake3(json.dumps([proposal.id, move, said]).encode()).hexdigest() for move in moves}


def _are_parts_of(shown: ProposalDetail, parts: list[ProposalDetail]) -> bool:
    """The rest of a proposal is approved with no second look, so it may have no other edit."""
    known = {each.path: each for each in shown.edits}
    return all(
        _is_whole(part) and not part.moves_to and all(known.get(e.path) == e for e in part.edits)
        for part in parts
    )


def _hash(text: bytes | None) -> str | None:
    return None if text is None else blake3(text).hexdigest()
