"""check."""

from pathlib import Path
from typing import Annotated

import typer

from wardfs.cli import session
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.errors import BadInput
from wardfs.policy import MAX_POLICY_BYTES, Policy, PolicyError, load
from wardfs.policy.parsing import parse
from wardfs.policy.problems import Report, key_name
from wardfs.text import counted, visible

PolicyFile = Annotated[Path, typer.Argument(metavar="FILE", help="A ward.toml.")]
Strict = Annotated[bool, typer.Option("--strict", help="Fail on warnings and unknown keys.")]


def check(
    ctx: typer.Context, file: PolicyFile, strict: Strict = False, as_json: AsJson = False
) -> None:
    """Check a ward.toml."""
    name = visible(str(file))
    try:
        with (session.starting_point(ctx) / file).open("rb") as source:
            policy = load(data := source.read(MAX_POLICY_BYTES + 1), strict=strict)
        if strict:
            _refuse_unknown_keys(data, policy)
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


def _refuse_unknown_keys(data: bytes, policy: Policy) -> None:
    """Both dialects leave room at the top for other programs' keys, so a ward loads with them."""
    report, known = Report(), type(policy.document).model_fields
    for key in parse(data, MAX_POLICY_BYTES):
        if key not in known:
            told = f"is no key of dialect {policy.dialect}, and wardfs ignores it"
            report.error(key_name(key), f"{told}; remove it, or check without --strict")
    report.close(strict=True)
