"""Approving one proposal: as it is, merged with the file, or edited first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import typer

from wardfs.cli import editor, session
from wardfs.cli.session import Session
from wardfs.client import (
    BadInput,
    Outcome,
    ProposalDetail,
    ProposedFile,
    Refused,
    WardError,
    merging,
)
from wardfs.messages import replies, requests
from wardfs.text import argument, visible


@dataclass(frozen=True, slots=True)
class Approved:
    outcome: Outcome
    edits: list[ProposedFile]


def as_it_is(ward: Session, proposal: ProposalDetail, reason: str | None) -> Approved:
    return Approved(ward.approve(proposal, reason=_rationale(proposal, reason)), proposal.edits)


def amended(
    ward: Session,
    proposal: ProposalDetail,
    reason: str | None,
    *,
    merge: bool,
    edit: bool,
    agree: Callable[[ProposedFile], bool] = lambda _: True,
) -> Approved | None:
    """None if `agree`, which is shown the result, says no."""
    sides = replies.Sides.model_validate(ward.ask(requests.Sides(id=proposal.id)))
    file = proposal.edits[0]
    text = _starting_text(proposal, sides, merge)
    reason = _rationale(proposal, reason)
    how: Literal["merged", "edited", "merged and edited"] = (
        "edited" if not merge else "merged and edited" if edit else "merged"
    )
    draft = editor.Draft(ward.record, file.path, text) if edit else None
    try:
        text = draft.edited() if draft else text
        result = ProposedFile(path=file.path, before=sides.current, after=text, mode=file.mode)
        command = requests.Amend(
            id=proposal.id,
            digest=proposal.digest,
            reason=reason,
            data=text,
            base=sides.hash,
            how=how,
        )
        approved = Approved(ward.order(command), [result]) if agree(result) else None
    except WardError as error:
        if draft:
            error.add_note(f"The editor's copy is kept as {argument(str(draft.file))}")
        raise
    if draft:
        draft.discard()
    return approved


def _starting_text(proposal: ProposalDetail, sides: replies.Sides, merge: bool) -> bytes:
    file = proposal.edits[0]
    proposed, name = file.after or b"", visible(file.path)
    if not merge:
        if sides.current != file.before:
            raise Refused(
                f"{name} has changed since proposal {proposal.id} was made, and that would be "
                f"lost. `wardfs approve {proposal.id} --merge --edit` starts from both texts."
            )
        return proposed
    if b"\0" in proposed or b"\0" in (sides.current or b""):
        raise BadInput(f"{name} is not text, so it cannot be merged. Approve it, or reject it.")
    return merging.merged(sides, proposed)


def _rationale(proposal: ProposalDetail, given: str | None) -> str | None:
    """Asked for before any editing, which a refusal would waste."""
    is_needed = (proposal.state, proposal.approval_path) == ("pending", "human_required")
    if given is None and is_needed and session.at_terminal():
        return str(typer.prompt("This needs a reason for the record", err=True))
    return given
