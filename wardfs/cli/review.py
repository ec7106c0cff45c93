"""proposals, approve, reject."""

import typer

from wardfs.cli import diffs, output, session
from wardfs.cli.arguments import AnyProposal, ProposalId, Reason
from wardfs.cli.output import AsJson, say
from wardfs.cli.session import Session
from wardfs.client import BadInput, Proposal, ProposalDetail
from wardfs.text import counted, visible


def proposals(ctx: typer.Context, which: AnyProposal = None, as_json: AsJson = False) -> None:
    """List the changes that wait for you, or show one as a diff."""
    ward = session.chosen(ctx)
    found = ward.proposals() if which is None else _find(ward, which)
    if as_json:
        output.print_json(found)
    elif isinstance(found, ProposalDetail):
        _show(found)
        if found.stale:
            say("\nThe file has changed since, so this cannot be approved as it is.", "yellow")
        elif found.state == "pending":
            say(f"\n`wardfs approve {found.id}` applies it; `wardfs reject {found.id}` drops it.")
    elif found:
        output.table(("ID", "WHEN", "CHANGE", "BY", "WHY IT WAS HELD"), map(_row, found))
        say("\n`wardfs proposals ID` shows one. Decide with `wardfs approve ID` or `reject ID`.")
    else:
        say("No proposals are waiting.")


def approve(
    ctx: typer.Context, which: ProposalId, reason: Reason = None, as_json: AsJson = False
) -> None:
    """Apply a proposal."""
    ward = session.chosen(ctx)
    proposal = _find(ward, which)
    if proposal.action == "delete" and which != str(proposal.id):
        _must_be_no_clean_up(ward, proposal)
    outcome = ward.approve(proposal, reason=reason)
    if as_json:
        output.print_json({"id": proposal.id, **outcome.model_dump()})
        return
    for edit in proposal.edits if proposal.action in ("create", "edit") else ():
        diffs.show(edit)
    say(f"Approved proposal {proposal.id}: {visible(_summary(proposal))}.", "green")


def reject(
    ctx: typer.Context, which: ProposalId, reason: Reason = None, as_json: AsJson = False
) -> None:
    """Turn a proposal down. Its text stays in history."""
    ward = session.chosen(ctx)
    proposal = _find(ward, which)
    outcome = ward.reject(proposal, reason=reason)
    if as_json:
        output.print_json({"id": proposal.id, **outcome.model_dump()})
    else:
        say(f"Rejected proposal {proposal.id}. `wardfs proposals {proposal.id}` still shows it.")


def _find(ward: Session, which: str) -> ProposalDetail:
    is_id = which.isascii() and which.isdecimal() and len(which) < 30
    return ward.proposal(int(which) if is_id else ward.path(which))


def _must_be_no_clean_up(ward: Session, removal: Proposal) -> None:
    """Node's `copyFile`, for one, deletes the target of a copy that failed."""
    for other in ward.proposals():
        if (other.path, other.chain, other.action) == (removal.path, removal.chain, "edit"):
            raise BadInput(
                f"One program tried to save {visible(other.path)}, and then to delete it. Say "
                f"which you mean: `wardfs approve {other.id}` saves it, and "
                f"`wardfs approve {removal.id}` deletes it."
            )


def _summary(proposal: Proposal) -> str:
    if proposal.moves_to:
        return f"move {proposal.path} to {proposal.moves_to}"
    many = f"{counted(proposal.files, 'file')} in " if proposal.files > 1 else ""
    return f"{proposal.action} {many}{proposal.path}"


def _row(proposal: Proposal) -> tuple[output.Cell, ...]:
    return (
        (str(proposal.id), "bold"),
        (output.when(proposal.time), "dim"),
        _summary(proposal) + (" (outdated)" if proposal.stale else ""),
        output.by(proposal.writer, proposal.chain),
        proposal.reason,
    )


def _show(proposal: ProposalDetail) -> None:
    say(visible(f"Proposal {proposal.id}, {proposal.state}: {_summary(proposal)}"), "bold")
    facts = [
        ("held because", proposal.reason),
        ("written by", f"{proposal.writer}: {' < '.join(proposal.chain)}"),
        ("at", output.when(proposal.time)),
    ]
    output.labelled(facts)
    for edit in proposal.edits:
        say()
        diffs.show(edit)
