"""proposals, reject."""

from typing import Annotated

import typer

from wardfs import home
from wardfs.cli import session
from wardfs.cli.arguments import AllWards, AnyProposal, AsJson, ProposalIds, Reason
from wardfs.cli.commands.proposals import choosing
from wardfs.cli.render import cards, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput, Outcome, Proposal, ProposalDetail, WardError
from wardfs.messages import requests
from wardfs.text import counted, some, visible

Closed = Annotated[bool, typer.Option("--closed", help="List the last 200 that no longer wait.")]
Every = Annotated[
    bool, typer.Option("--all", help="Every one that waits, or every one under the paths given.")
]


def proposals(
    ctx: typer.Context,
    which: AnyProposal = None,
    closed: Closed = False,
    every: AllWards = False,
    as_json: AsJson = False,
) -> None:
    """List the changes that wait for you, or show one as a diff."""
    if which is not None and every:
        raise BadInput("An id belongs to one ward. Leave out --all, and name the ward with -C DIR.")
    if which is not None:
        _show(choosing.find(session.chosen(ctx), which), as_json)
        return
    query, status = requests.Proposals(closed=closed, previews=True), 0
    found: dict[str, list[Proposal]] = {}
    for ward in map(Session, home.survey()[0]) if every else [session.chosen(ctx)]:
        try:
            found[str(ward.record.directory)] = list(map(Proposal.model_validate, ward.ask(query)))
        except WardError as error:
            if not every:
                raise
            output.failure(error)
            status = error.exit_code
    _list(found, as_json, closed=closed, names_wards=every)
    raise typer.Exit(status)


def _list(
    found: dict[str, list[Proposal]], as_json: bool, *, closed: bool, names_wards: bool
) -> None:
    if as_json:
        rows = ((where, each.model_dump()) for where, listed in found.items() for each in listed)
        output.print_json([{"directory": at, **said} if names_wards else said for at, said in rows])
        return
    for where, listed in found.items():
        if listed and names_wards:
            say(visible(where), "bold")
        if listed:
            cards.table(listed)
            say()
    show, review = ("wardfs -C DIR", "review --all") if names_wards else ("wardfs", "review")
    if any(found.values()):
        more = "" if closed else f" `wardfs {review}` goes through them all."
        say(f"`{show} proposals ID` shows one.{more}")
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
    numbers = [number for each in which or () if (number := choosing.id_of(each)) is not None]
    if every and numbers:
        raise BadInput("--all takes paths, not ids. Leave it out to reject by id.")
    if names := [each for each in which or () if choosing.id_of(each) is None]:
        chosen = choosing.named(ward, names, newest_only=not every)
        numbers += (each.apart(ward).id for each in chosen if each.proposal.id not in numbers)
    ids = list(dict.fromkeys(numbers)) if which else [each.id for each in ward.proposals()]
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
    if proposal.state == "merged":
        how = " --edit` starts from its own text" if proposal.stale else "` applies it after all"
        say(f"\nThe file kept its old lines. {apply}{how}.")
    elif proposal.merges and not proposal.stale:
        say(
            f"\nYou need do nothing. {apply}` drops the old lines, as its writer would have; {drop}"
        )
    elif proposal.stale and proposal.files > 1 and not proposal.moves_to:
        say(f"\nA file has changed since. {apply}` names it, and the ways on; {drop}", "yellow")
    elif proposal.stale and cards.has_text(proposal):
        say(f"\nThe file has changed since. {apply} --merge` keeps both; {drop}", "yellow")
        if proposal.checks:
            say("The checks above are of the proposed text. A merged one is checked anew.", "dim")
    elif proposal.stale:
        say(f"\nThe file has changed since, so this cannot be approved. {drop}", "yellow")
    elif proposal.state == "pending":
        both = ", and with `--merge` keeps the old text too" if proposal.action == "edit" else ""
        if proposal.files > 1 and not proposal.moves_to:
            both = ", and with `--leave-out PATH` all but that file"
        say(f"\n{apply}` applies it{both}; {drop}")
        if proposal.standing:
            say(f"With `--always`, {cards.allowed(proposal.standing)}")
