"""approve: proposals as they are, merged with the file, or edited first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import typer

from wardfs import diff
from wardfs.cli import editor, session
from wardfs.cli.arguments import AsJson, Reason, SomeProposals
from wardfs.cli.commands.proposals import choosing
from wardfs.cli.commands.proposals.choosing import Chosen
from wardfs.cli.render import cards, diffs, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import (
    BadInput,
    Outcome,
    ProposalDetail,
    ProposedFile,
    Refused,
    WardError,
)
from wardfs.client.ward import send_signed
from wardfs.messages import replies, requests
from wardfs.messages.replies import Check
from wardfs.messages.standing import no_standing
from wardfs.text import argument, some, visible

Merge = Annotated[bool, typer.Option("--merge", help="Keep the file's text as well.")]
Edit = Annotated[bool, typer.Option("--edit", help="Change the text in $EDITOR first.")]
Always = Annotated[
    bool, typer.Option("--always", help="Let later changes to that note or skill land unasked.")
]
LeaveOut = Annotated[
    list[str] | None, typer.Option(metavar="PATH", help="Reject this file, and apply the rest.")
]


def approve(
    ctx: typer.Context,
    which: SomeProposals,
    merge: Merge = False,
    edit: Edit = False,
    always: Always = False,
    leave_out: LeaveOut = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Apply proposals, oldest first."""
    ward = session.chosen(ctx)
    chosen, unwanted = _to_approve(ward, which, always), list(map(ward.path, leave_out or ()))
    if unwanted and (len(chosen) != 1 or chosen[0].only):
        raise BadInput("--leave-out is for one whole proposal. Give its id, and no other.")
    outcomes, failed = dict[int, Outcome](), dict[int, str]()
    for each in chosen:
        done_so_far = {path for outcome in outcomes.values() for path in outcome.changed}
        is_overtaken = not done_so_far.isdisjoint(edit.path for edit in each.proposal.edits)
        if is_overtaken and ward.proposal(each.proposal.id).state == "superseded":
            continue
        try:
            proposal = leaving_out(ward, each.apart(ward), unwanted, quietly=as_json)
            if merge or edit:
                done = amended(ward, proposal, reason, merge=merge, edit=edit, always=always)
            elif is_overtaken and _only_adds(proposal):
                done = amended(ward, proposal, reason, merge=True, edit=False, always=always)
            else:
                done = as_it_is(ward, proposal, reason, always=always)
        except Refused as error:
            if len(chosen) == 1:
                raise
            output.failure(error)
            failed[each.proposal.id] = str(error)
            continue
        assert done
        outcomes[proposal.id] = done.outcome
        output.warnings(done.outcome.warnings)
        if not as_json:
            _show(each, proposal, done, always=always)
    if as_json:
        output.print_json(_facts(outcomes, failed))
    elif failed:
        say(f"{len(outcomes)} approved. Not approved: {some(list(map(str, failed)))}.", "yellow")
    raise typer.Exit(1 if failed else 0)


def _only_adds(proposal: ProposalDetail) -> bool:
    """Did it add lines to a note as that stood? Then it can follow another that did so too."""
    file = proposal.edits[0]
    if proposal.stale or not cards.has_text(proposal) or not file.path.lower().endswith(".md"):
        return False
    before, after = (set((text or b"").splitlines()) for text in (file.before, file.after))
    return before <= after


def _to_approve(ward: Session, given: list[str], always: bool) -> list[Chosen]:
    """What the arguments mean. Any that is wrong stops the command before it changes anything."""
    chosen = []
    for each in choosing.named(ward, given):
        proposal = each.proposal
        if proposal.state not in ("pending", "merged") and len(given) > 1:
            raise Refused(
                f"Nothing was approved: proposal {proposal.id} is already {proposal.state}. "
                "`wardfs proposals` lists those that wait."
            )
        if each.by_path and proposal.merges and not _is_named(ward, given, proposal.path):
            output.warn(f"Proposal {proposal.id} is left to merge by itself, which loses nothing.")
            continue
        if always and proposal.no_standing:
            raise BadInput(no_standing(proposal.id, proposal.no_standing))
        if each.by_path and proposal.action == "delete":
            _must_be_no_clean_up(ward, proposal)
        chosen.append(each)
    return chosen


def _is_named(ward: Session, given: list[str], path: str) -> bool:
    return any(not ward.is_top(each) and ward.path(each) == path for each in given)


def leaving_out(
    ward: Session, proposal: ProposalDetail, names: list[str], *, quietly: bool = False
) -> ProposalDetail:
    """Reject these files of a proposal, and return the rest of it."""
    if not names:
        return proposal
    rest, unwanted = choosing.split(ward, proposal, names)
    ward.reject(unwanted, reason=f"it was left out of proposal {proposal.id}")
    if not quietly:
        left_out = some([each.path for each in unwanted.edits])
        say(f"Left out {left_out}. `wardfs proposals {unwanted.id}` still shows that.")
    return rest


def _show(chosen: Chosen, proposal: ProposalDetail, done: "Approved", *, always: bool) -> None:
    for file in done.edits if proposal.action in ("create", "edit") else ():
        diffs.show(file)
    if isinstance(done.outcome, replies.Amended):
        cards.show_checks(done.outcome.checks)
    cards.show_carried(done.outcome)
    say(f"Approved proposal {proposal.id}: {visible(cards.summary(proposal))}.", "green")
    if chosen.only:
        say(f"The other files of proposal {chosen.proposal.id} still wait.")
    if always and proposal.standing:
        say(f"From now on, {cards.allowed(proposal.standing)}")


def _facts(outcomes: dict[int, Outcome], failed: dict[int, str]) -> dict[str, object]:
    """The outcome of the last approval, with the files that all of them changed."""
    last = next(reversed(outcomes), None)
    said = (Outcome() if last is None else outcomes[last]).model_dump()
    changed = dict.fromkeys(path for each in outcomes.values() for path in each.changed)
    refusals = [{"id": number, "error": error} for number, error in failed.items()]
    return {"id": last, "ids": list(outcomes), **said, "changed": list(changed), "failed": refusals}


@dataclass(frozen=True, slots=True)
class Approved:
    outcome: Outcome
    edits: list[ProposedFile]


def as_it_is(
    ward: Session, proposal: ProposalDetail, reason: str | None, *, always: bool = False
) -> Approved:
    outcome = ward.approve(proposal, reason=_rationale(proposal, reason), always=always)
    return Approved(outcome, proposal.edits)


def amended(
    ward: Session,
    proposal: ProposalDetail,
    reason: str | None,
    *,
    merge: bool,
    edit: bool,
    always: bool = False,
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
            always=always,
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


def _must_be_no_clean_up(ward: Session, removal: ProposalDetail) -> None:
    """Refuse a deletion that may be a clean-up: Node's `copyFile` deletes after a failed copy."""
    doomed = {each.path for each in removal.edits}
    for other in ward.proposals():
        if (other.chain, other.action) != (removal.chain, "edit"):
            continue
        if both := doomed.intersection(each.path for each in ward.proposal(other.id).edits):
            raise BadInput(
                f"One program tried to save {visible(min(both))}, and then to delete it. Say "
                f"which you mean: `wardfs approve {other.id}` saves it, and "
                f"`wardfs approve {removal.id}` deletes it."
            )
