"""List the standing approvals, or revoke them. `wardfs approve ID --always` gives one."""

from typing import Annotated

import typer

from wardfs.cli import session
from wardfs.cli.arguments import AsJson
from wardfs.cli.commands.proposals.choosing import id_of
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput
from wardfs.messages.standing import Revoke, Standing, StandingApproval
from wardfs.text import visible

app = typer.Typer(invoke_without_command=True)

Which = Annotated[
    list[str], typer.Argument(metavar="ID", help="Its id, or the path of its note or skill.")
]
_COVERS = {"note": "rewrites of {}", "skill": "all changes in {}/"}


@app.callback()
def list_standing(ctx: typer.Context, as_json: AsJson = False) -> None:
    if ctx.invoked_subcommand:
        return
    found = _in_force(session.chosen(ctx))
    if as_json:
        output.print_json(found)
    elif found:
        output.table(("ID", "SINCE", "LANDS UNASKED", "FROM"), map(_row, found))
        say("\n`wardfs standing revoke ID` ends one. `wardfs digest` shows what has landed.")
    else:
        say("There is no standing approval. `wardfs approve ID --always` gives one.")


@app.command()
def revoke(ctx: typer.Context, which: Which, as_json: AsJson = False) -> None:
    """End standing approvals, so that those changes wait for you again."""
    ward = session.chosen(ctx)
    in_force = _in_force(ward)
    ended = list({(each := _find(ward, in_force, name)).id: each for name in which}.values())
    ward.order(Revoke(ids=[each.id for each in ended]))
    told = (f"Revoked {each.id}: {visible(_covers(each))} wait for you again." for each in ended)
    output.report(as_json, ended, "\n".join(told))


def _in_force(ward: Session) -> list[StandingApproval]:
    return [StandingApproval.model_validate(each) for each in ward.ask(Standing())]


def _find(ward: Session, in_force: list[StandingApproval], which: str) -> StandingApproval:
    wanted = ward.path(which) if (number := id_of(which)) is None else number
    if found := next((each for each in in_force if wanted in (each.id, each.path)), None):
        return found
    raise BadInput(
        f"Nothing was revoked: there is no standing approval {'for ' if number is None else ''}"
        f"{visible(which)}. `wardfs standing` lists those in force."
    )


def _covers(approval: StandingApproval) -> str:
    return _COVERS[approval.kind].format(approval.path)


def _row(each: StandingApproval) -> tuple[output.Cell, ...]:
    return (str(each.id), "bold"), (output.when(each.time or ""), "dim"), _covers(each), each.writer
