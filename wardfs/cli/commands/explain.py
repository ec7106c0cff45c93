"""explain."""

import typer

from wardfs.cli import session
from wardfs.cli.arguments import AsJson, FilePath
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.text import visible

_EFFECTS = (
    "is refused",
    "is held as a proposal until you approve it",
    "lands, and history keeps every version",
    "lands, with no history",
)


def explain(ctx: typer.Context, path: FilePath, as_json: AsJson = False) -> None:
    """Say which rule covers a path, whether or not it exists."""
    ward = session.chosen(ctx)
    rule = ward.explain(ward.path(path))
    if path.endswith("/") or rule.has_surfaces:
        output.warn("Rules cover files, so this is for a new Markdown file in that folder.", "dim")
        rule = ward.explain(f"{rule.path}/NAME.md")
    if as_json:
        output.print_json(rule.model_dump(exclude={"has_surfaces"}))
        return
    say(f"{visible(rule.path)} is {output.TIERS[rule.tier]} (tier {rule.tier}).", "bold")
    say(f"{'Scratch file' if rule.scratch else 'Rule'}: {visible(rule.why)}")
    say(f"A change by the agent {_EFFECTS[rule.tier]}.")
    if rule.admission:
        say("An addition is held as a proposal instead.")
    if rule.keep is not None:
        say(
            f"With keep = {rule.keep:g}, it is held if it would leave under {rule.keep:.0%} of the "
            "text, or drop words that the writer has not read."
        )
    if rule.probes:
        held = " One that fails holds it." if rule.tier == 2 else ""
        say(f"Probes check it: {', '.join(rule.probes)}.{held}")
    if rule.veto_hours:
        say(
            f"If they all pass, and one could have failed, it lands after {rule.veto_hours:g} h "
            f"unless you reject it ({rule.approval_path})."
        )
    if rule.approval_path == "human_required":
        say("Approving it takes a reason (human_required).")
    if rule.writers is not None:
        say(f"Besides you, only these may write: {visible(', '.join(rule.writers)) or 'no one'}.")
