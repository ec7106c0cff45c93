"""Keep ward.toml up to date with its preset."""

from typing import Annotated

import typer

from wardfs.cli import session
from wardfs.cli.arguments import AsJson, DryRun
from wardfs.cli.commands.edit import show_losses, show_new_tiers
from wardfs.cli.render import diffs, output
from wardfs.cli.render.output import say
from wardfs.client import Outcome, ProposedFile, Refused
from wardfs.messages import requests
from wardfs.policy import POLICY_FILE
from wardfs.policy.upgrade import upgraded

app = typer.Typer(no_args_is_help=True)

Preset = Annotated[
    str | None, typer.Option(metavar="NAME", help="Its preset, if ward.toml does not say.")
]
Yes = Annotated[bool, typer.Option("--yes", help="Upgrade without asking.")]


@app.command()
def upgrade(
    ctx: typer.Context,
    preset: Preset = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Add the rules that the preset has gained since, and keep your own edits."""
    ward = session.chosen(ctx)
    current = ward.content(POLICY_FILE)
    text, outcome = upgraded(current.data, preset), Outcome()
    if text != current.data:
        losses = []
        if not as_json:
            diffs.show(ProposedFile(path=POLICY_FILE, before=current.data, after=text, mode=None))
            losses = show_losses(ward, text)
        asks = session.at_terminal() and not (yes or dry_run)
        if asks and not typer.confirm("Apply this?", err=True):
            raise Refused(f"{POLICY_FILE} was not changed.")
        if not dry_run:
            outcome = ward.order(requests.Put(path=POLICY_FILE, data=text, base=current.hash))
        if not as_json:
            output.warnings(line for line in outcome.warnings if line not in losses)
    if as_json:
        difference = "".join(diffs.unified(current.data, text))
        output.print_json({"due": text != current.data, "diff": difference, **outcome.model_dump()})
    elif text == current.data:
        say(f"{POLICY_FILE} is up to date with its preset.")
    elif dry_run:
        say("Nothing was changed. Run it without --dry-run to apply this.")
    else:
        say(f"Upgraded {POLICY_FILE}. `wardfs undo {POLICY_FILE}` takes that back.", "green")
        show_new_tiers(outcome)
