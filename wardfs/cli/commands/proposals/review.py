"""review."""

from collections import Counter
from collections.abc import Sequence

import typer

from wardfs import home, paths
from wardfs.cli import session
from wardfs.cli.arguments import AllWards, AsJson
from wardfs.cli.commands.proposals import approve
from wardfs.cli.render import cards, diffs, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import NoDaemon, ProposalDetail, ProposedFile, WardError
from wardfs.fleet import Queued
from wardfs.messages.replies import Check
from wardfs.text import counted, visible


def review(ctx: typer.Context, every: AllWards = False, as_json: AsJson = False) -> None:
    """Go through the changes that wait for you, one by one."""
    wards = [Session(record) for record in home.survey()[0]] if every else [session.chosen(ctx)]
    waiting, status = [], 0
    for ward in wards:
        try:
            waiting += [(ward, each.id) for each in ward.proposals()]
        except WardError as error:
            output.warn(str(error), "red")
            status = error.exit_code
    if as_json:
        said = [(str(ward.record.directory), ward.proposal(n)) for ward, n in waiting]
        output.print_json([{"directory": where, **each.model_dump()} for where, each in said])
    elif waiting:
        go_through(waiting, names_wards=every, otherwise=", or use `wardfs approve` and `reject`")
    else:
        say("No proposals are waiting.")
    raise typer.Exit(status)


def go_through(
    waiting: Sequence[tuple[Session, int]], *, names_wards: bool, otherwise: str
) -> None:
    """Show each proposal, and at a terminal ask for a decision. `otherwise` is another way."""
    asks = session.at_terminal()
    tally: Counter[str] = Counter()
    unshown: WardError | None = None
    for place, (ward, number) in enumerate(waiting, 1):
        where = f" in {visible(str(ward.record.directory))}" if names_wards else ""
        try:
            proposal = ward.proposal(number)  # only now: an earlier decision may have outdated it
        except WardError as error:
            if not names_wards:
                raise
            output.warn(f"Proposal {number}{where} cannot be shown. {error}", "red")
            unshown = error
            continue
        if proposal.state != "pending":
            tally["closed meanwhile"] += 1
            continue
        say(f"--- {place} of {len(waiting)}{where}", "dim")
        cards.show(proposal)
        say()
        if asks:
            if (decision := _decide(ward, proposal)) == "quit":
                break
            tally.update([decision] if decision != "skip" else [])
            say()
    left = f"{counted(len(waiting) - tally.total(), 'proposal')} still waiting."
    done = ", ".join(f"{count} {what}" for what, count in tally.items())
    if asks:
        say(f"{done}. {left}" if done else left)
    else:
        say(f"{left} Run this in a terminal to decide{otherwise}.")
    if unshown:
        raise typer.Exit(unshown.exit_code)


def _decide(ward: Session, proposal: ProposalDetail) -> str:
    """Ask for a decision, and carry it out. After a refusal it asks again: the review goes on."""
    while True:
        if proposal.stale:
            say("The file has changed since this was proposed.", "yellow")
        try:
            if (choice := _choice(proposal)) == "leave out":
                proposal = _without_some(ward, proposal)
            elif decision := _carry_out(ward, proposal, choice):
                return decision
        except Queued as waits:
            say(str(waits), "yellow")
            return "on the way"
        except WardError as error:
            output.failure(error)
            if isinstance(error, NoDaemon):
                return "skip"
            now = ward.proposal(proposal.id)
            if now.state != "pending":
                return "closed meanwhile"
            proposal = proposal.model_copy(update={"stale": now.stale})


def _choice(proposal: ProposalDetail) -> str:
    offered = [] if proposal.stale else ["approve"]
    if cards.has_text(proposal):
        offered += ["merge", "edit"] if proposal.action == "edit" or proposal.stale else ["edit"]
    if proposal.standing and not proposal.stale:
        offered += ["always"]
        say(f"If you say always, {cards.allowed(proposal.standing)}", "dim")
    if proposal.files > 1 and not proposal.moves_to:
        offered += ["leave out"]
    offered += ["reject", "skip", "quit"]
    question = ", ".join(map(_with_its_key, offered)) + "?"
    while True:
        said = typer.prompt(question, "skip", show_default=False, prompt_suffix=" ")
        for word in offered:
            if word.startswith(said.strip().lower() or "skip"):
                return word


def _with_its_key(word: str) -> str:
    length = 2 if word == "always" else 1
    return f"[{word[:length]}]{word[length:]}"


def _without_some(ward: Session, proposal: ProposalDetail) -> ProposalDetail:
    """Ask which file or folder to reject, and return the rest of the proposal."""
    said = typer.prompt("Which file or folder, as it is listed?", "", show_default=False)
    names = [paths.checked(name)] if (name := said.strip().rstrip("/")) else []
    rest = approve.leaving_out(ward, proposal, names)
    say(f"That leaves: {visible(cards.summary(rest))}.")
    return rest


def _carry_out(ward: Session, proposal: ProposalDetail, choice: str) -> str | None:
    if choice in ("skip", "quit"):
        return choice
    if choice == "reject":
        ward.reject(proposal)
        say(f"Rejected proposal {proposal.id}.")
        return "rejected"
    if choice in ("approve", "always"):
        always = choice == "always"
        done: approve.Approved | None = approve.as_it_is(ward, proposal, None, always=always)
    else:
        merge, edit = choice == "merge" or proposal.stale, choice == "edit"
        done = approve.amended(ward, proposal, None, merge=merge, edit=edit, agree=_agree)
    if done is None:
        return None
    output.warnings(done.outcome.warnings)
    cards.show_carried(done.outcome)
    later = ", and later changes like it" if choice == "always" else ""
    say(f"Approved proposal {proposal.id}{later}.", "green")
    return "approved"


def _agree(result: ProposedFile, checks: Sequence[Check]) -> bool:
    diffs.show(result)
    cards.show_checks(checks)
    return typer.confirm("Apply this?", default=all(each.status != "failed" for each in checks))
