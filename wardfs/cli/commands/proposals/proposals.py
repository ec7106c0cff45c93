"""proposals, reject."""

from typing import Annotated

import typer

from wardfs import paths
from wardfs.cli import session
from wardfs.cli.arguments import AnyProposal, AsJson, ProposalIds, Reason
from wardfs.cli.render import cards, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput, Outcome, Proposal, ProposalDetail
from wardfs.messages import requests
from wardfs.text import counted, some

Closed = Annotated[bool, typer.Option("--closed", help="List the last 200 that no longer wait.")]
Every = Annotated[
    bool, typer.Option("--all", help="Every one that waits, or every one under the paths given.")
]


def proposals(
    ctx: typer.Context, which: AnyProposal = None, closed: Closed = False, as_json: AsJson = False
) -> None:
    """List the changes that wait for you, or show one as a diff."""
    ward = session.chosen(ctx)
    if which is not None:
        _show(find(ward, which), as_json)
        return
    found = [Proposal.model_validate(each) for each in ward.ask(requests.Proposals(closed=closed))]
    if as_json:
        output.print_json(found)
    elif found:
        cards.table(found)
        more = "" if closed else " `wardfs review` goes through them all."
        say(f"\n`wardfs proposals ID` shows one.{more}")
    else:
        say("No proposal has been closed yet." if closed else "No proposals are waiting.")


def reject(
    ctx: typer.Context,
    which: ProposalIds = None,
    every: Every = False,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Turn proposals down, or veto them. Their texts stay in history."""
    ward = session.chosen(ctx)
    if not (which or every):
        raise BadInput("Name a proposal by its id or path, or give --all.")
    if every:
        ids = _all_under(ward, which or [])
    else:
        ids = list(dict.fromkeys(_id(each) or find(ward, each).id for each in which or []))
    outcome = Outcome()
    if ids:
        outcome = ward.order(requests.Reject(id=ids[0], also=ids[1:], reason=reason))
    if as_json:
        output.print_json({"id": ids[0] if ids else None, "ids": ids, **outcome.model_dump()})
    elif len(ids) == 1:
        say(f"Rejected proposal {ids[0]}. `wardfs proposals {ids[0]}` still shows it.")
    elif ids:
        told = f"Rejected {counted(len(ids), 'proposal')}: {some(list(map(str, ids)))}."
        say(f"{told} `wardfs proposals --closed` lists them.")
    else:
        say(f"No proposals are waiting{' there' if which else ''}.")


def _show(proposal: ProposalDetail, as_json: bool) -> None:
    if as_json:
        output.print_json(proposal)
        return
    cards.show(proposal)
    apply, drop = f"`wardfs approve {proposal.id}", f"`wardfs reject {proposal.id}` drops it."
    if proposal.stale and cards.has_text(proposal):
        say(f"\nThe file has changed since. {apply} --merge` keeps both; {drop}", "yellow")
        if proposal.checks:
            say("The checks above are of the proposed text. A merged one is checked anew.", "dim")
    elif proposal.stale:
        say(f"\nThe file has changed since, so this cannot be approved. {drop}", "yellow")
    elif proposal.state == "pending":
        both = ", and with `--merge` keeps the old text too" if proposal.action == "edit" else ""
        say(f"\n{apply}` applies it{both}; {drop}")


def _all_under(ward: Session, given: list[str]) -> list[int]:
    if any(_id(each) for each in given):
        raise BadInput("--all takes paths, not ids. Leave it out to reject by id.")
    tops = ["" if ward.is_top(each) else ward.path(each) for each in given] or [""]
    waiting = ward.proposals()
    return [p.id for p in waiting if any(not t or paths.is_within(p.path, t) for t in tops)]


def _id(which: str) -> int | None:
    return int(which) if which.isascii() and which.isdecimal() and len(which) < 30 else None


def find(ward: Session, which: str) -> ProposalDetail:
    number = _id(which)
    return ward.proposal(ward.path(which) if number is None else number)
