"""approve: a proposal as it is, merged with the file, or edited first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import typer

from wardfs import diff
from wardfs.cli import editor, session
from wardfs.cli.arguments import AsJson, ProposalId, Reason
from wardfs.cli.commands.proposals.proposals import find
from wardfs.cli.render import cards, diffs, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import (
    BadInput,
    Outcome,
    Proposal,
    ProposalDetail,
    ProposedFile,
    Refused,
    WardError,
)
from wardfs.client.ward import send_signed
from wardfs.messages import replies, requests
from wardfs.messages.replies import Check
from wardfs.text import argument, visible

Merge = Annotated[bool, typer.Option("--merge", help="Keep the file's text as well.")]
Edit = Annotated[bool, typer.Option("--edit", help="Change the text in $EDITOR first.")]


def approve(
    ctx: typer.Context,
    which: ProposalId,
    merge: Merge = False,
    edit: Edit = False,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Apply a proposal."""
    ward = session.chosen(ctx)
    proposal = find(ward, which)
    if proposal.action == "delete" and which != str(proposal.id):
        _must_be_no_clean_up(ward, proposal)
    if merge or edit:
        done = amended(ward, proposal, reason, merge=merge, edit=edit)
    else:
        done = as_it_is(ward, proposal, reason)
    assert done
    output.warnings(done.outcome.warnings)
    if as_json:
        output.print_json({"id": proposal.id, **done.outcome.model_dump()})
        return
    for file in done.edits if proposal.action in ("create", "edit") else ():
        diffs.show(file)
    if isinstance(done.outcome, replies.Amended):
        cards.show_checks(done.outcome.checks)
    cards.show_carried(done.outcome)
    say(f"Approved proposal {proposal.id}: {visible(cards.summary(proposal))}.", "green")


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
    agree: Callable[[ProposedFile, Sequence[Check]], bool] | None = None,
) -> Approved | None:
    """Approves the merged or edited text. None if `agree`, given it and its checks, says no."""
    sides = replies.Sides.model_validate(ward.ask(requests.Sides(id=proposal.id)))
    file = proposal.edits[0]
    text = _starting_text(proposal, sides, merge)
    reason = _rationale(proposal, reason)
    how: requests.How = "edited" if not merge else "merged and edited" if edit else "merged"
    draft = editor.EditorCopy(ward.record, file.path, text) if edit else None
    approved = None
    try:
        text = draft.edited() if draft else text
        result = ProposedFile(path=file.path, before=sides.current, after=text, mode=file.mode)
        command = requests.Amend(
            id=proposal.id,
            digest=proposal.digest,
            reason=reason,
            data=text,
            base=sides.hash,
            base_size=len(sides.current or b""),
            how=how,
        )
        if agree is None or agree(result, _checks(ward, command)):
            outcome = replies.Amended.model_validate(send_signed(ward, command))
            approved = Approved(outcome, [result])
    except WardError as error:
        if draft:
            error.add_note(_kept(draft))
        raise
    except (typer.Abort, KeyboardInterrupt):
        if draft:
            output.warn(_kept(draft))
        raise
    if draft and approved:
        draft.discard()
    elif draft:
        output.warn(_kept(draft))
    return approved


def _kept(draft: editor.EditorCopy) -> str:
    return f"The editor's copy is kept as {argument(str(draft.file))}"


def _checks(ward: Session, command: requests.Amend) -> list[Check]:
    asked = requests.Rehearse(id=command.id, data=command.data)
    return [Check.model_validate(each) for each in send_signed(ward, asked)]


def _starting_text(proposal: ProposalDetail, sides: replies.Sides, merge: bool) -> bytes:
    file = proposal.edits[0]
    proposed, name = file.after or b"", visible(file.path)
    if not merge:
        if (appended := sides.appended_to(file.before)) is None:
            raise Refused(
                f"{name} has changed since proposal {proposal.id} was made, and that would be "
                f"lost. `wardfs approve {proposal.id} --merge --edit` starts from both texts."
            )
        return diff.with_appended(proposed, file.before or b"", appended)
    current = sides.current or b""
    if b"\0" in proposed or b"\0" in current:
        way = "Reject it" if proposal.stale else "Approve it as it is, or reject it"
        raise BadInput(f"{name} is not text, so the proposal cannot be merged. {way}.")
    return diff.merged(sides.ancestor, current, proposed, keeps_lines=sides.is_kept)


def _rationale(proposal: ProposalDetail, given: str | None) -> str | None:
    """Ask for a reason if one is needed: before any editing, which a refusal would waste."""
    is_needed = (proposal.state, proposal.approval_path) == ("pending", "human_required")
    if given is None and is_needed and session.at_terminal():
        return str(typer.prompt("This needs a reason for the record", err=True))
    return given


def _must_be_no_clean_up(ward: Session, removal: Proposal) -> None:
    """Refuse a deletion that may be a clean-up: Node's `copyFile` deletes after a failed copy."""
    for other in ward.proposals():
        if (other.path, other.chain, other.action) == (removal.path, removal.chain, "edit"):
            raise BadInput(
                f"One program tried to save {visible(other.path)}, and then to delete it. Say "
                f"which you mean: `wardfs approve {other.id}` saves it, and "
                f"`wardfs approve {removal.id}` deletes it."
            )
