"""check, explain."""

from pathlib import Path
from typing import Annotated

import typer

from wardfs.cli import output, session
from wardfs.cli.arguments import FilePath
from wardfs.cli.output import AsJson, say
from wardfs.errors import BadInput
from wardfs.text import counted, visible

PolicyFile = Annotated[Path, typer.Argument(metavar="FILE", help="A ward.toml.")]
Strict = Annotated[bool, typer.Option("--strict", help="Treat warnings as errors.")]

_EFFECTS = (
    "is refused",
    "is held as a proposal until you approve it",
    "lands, and history keeps every version",
    "lands, with no history",
)


def check(
    ctx: typer.Context, file: PolicyFile, strict: Strict = False, as_json: AsJson = False
) -> None:
    """Check a ward.toml."""
    from wardfs.policy import MAX_POLICY_BYTES, PolicyError, load

    name = visible(str(file))
    try:
        with (session.starting_point(ctx) / file).open("rb") as source:
            policy = load(source.read(MAX_POLICY_BYTES + 1), strict=strict)
    except OSError as error:
        raise BadInput(f"{name} cannot be read: {error.strerror}. Name a ward.toml.") from error
    except PolicyError as error:
        if as_json:
            output.print_json({"valid": False, "errors": error.problems, "warnings": []})
        found = counted(len(error.problems), "problem")
        raise BadInput(f"{name} is not a valid policy ({found}):\n{error}") from error
    if as_json:
        said = {"dialect": policy.dialect, "errors": [], "warnings": policy.warnings}
        output.print_json({"valid": True, **said})
        return
    output.warnings(policy.warnings)
    warned = f", with {counted(len(policy.warnings), 'warning')}" if policy.warnings else ""
    say(f"{name} is a valid policy in dialect {policy.dialect}{warned}.", "green")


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
        held = " One that fails holds it." * (rule.tier == 2)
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


COMMANDS = (check, explain)
