"""check."""

from pathlib import Path
from typing import Annotated

import typer

from wardfs.cli import session
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.errors import BadInput
from wardfs.policy import MAX_POLICY_BYTES, PolicyError, load
from wardfs.text import counted, visible

PolicyFile = Annotated[Path, typer.Argument(metavar="FILE", help="A ward.toml.")]
Strict = Annotated[bool, typer.Option("--strict", help="Treat warnings as errors.")]


def check(
    ctx: typer.Context, file: PolicyFile, strict: Strict = False, as_json: AsJson = False
) -> None:
    """Check a ward.toml."""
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
