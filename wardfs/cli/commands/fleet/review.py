"""fleet review."""

import typer

from wardfs.cli import session
from wardfs.cli.arguments import AsJson
from wardfs.cli.commands.fleet import needs
from wardfs.cli.commands.fleet.needs import SomeWards
from wardfs.cli.commands.fleet.sessions import Expires, RemoteSession, sessions
from wardfs.cli.commands.proposals import review as ward_review
from wardfs.cli.render import cards, output
from wardfs.cli.render.output import say
from wardfs.client import Proposal, WardError
from wardfs.fleet import Queued
from wardfs.text import counted, visible


def review(wards: SomeWards = None, expires: Expires = "1d", as_json: AsJson = False) -> None:
    """Go through the changes that wait for you on every host, one by one."""
    lasts, status = needs.seconds(expires), 0
    with needs.as_owner() as fleet:
        found = [each for each in needs.chosen(fleet, wards) if each.summary.pending]
        waiting, unseen = list[tuple[RemoteSession, int]](), list[tuple[RemoteSession, Proposal]]()
        for ward in sessions(fleet, found, lasts):
            listed, failure = _undecided(ward)
            status = failure or status
            if ward.standing.sends_texts:
                waiting += [(ward, each.id) for each in listed]
            else:
                unseen += [(ward, each) for each in listed]
        if as_json:
            said = [*((ward, ward.proposal(number)) for ward, number in waiting), *unseen]
            output.print_json([ward.place | each.model_dump() for ward, each in said])
        elif not (waiting or unseen or status):
            say("No proposals are waiting.")
        else:
            if waiting:
                ward_review.go_through(waiting, names_wards=True, otherwise="")
            _offer_to_reject(unseen)
    raise typer.Exit(status)


def _undecided(ward: RemoteSession) -> tuple[list[Proposal], int]:
    """The proposals that can be shown, and an exit status, which says if there are others."""
    standing, label = ward.standing, visible(ward.standing.label)
    if standing.queued:
        output.warn(f"{label}: {counted(len(standing.queued), 'decision')} on the way.", "dim")
    listed, expected = list[Proposal](), standing.summary.pending - len(standing.queued)
    try:
        if expected > 0:
            listed = [each for each in ward.proposals() if each.id not in standing.queued]
        if len(listed) < expected:  # the ward may be away, and these only the ones seen before
            ward.must_answer()
    except WardError as error:
        count = counted(expected - len(listed), "proposal")
        output.warn(f"{label} has {count} that cannot be shown now. {error}", "red")
        return listed, error.exit_code
    return listed, 0


def _offer_to_reject(unseen: list[tuple[RemoteSession, Proposal]]) -> None:
    """What cannot be read from here cannot be approved from here."""
    for ward, proposal in unseen:
        say(f"\n--- in {visible(ward.standing.label)}", "dim")
        cards.table([proposal])
        say("Its host sends no texts, so it can be read and approved only there.")
        if session.at_terminal() and typer.confirm("Reject it unread?"):
            try:
                ward.reject(proposal)
                say(f"Rejected proposal {proposal.id}.")
            except WardError as error:
                output.warn(str(error), "yellow" if isinstance(error, Queued) else "red")
