"""repair, snap, reweave."""

from collections.abc import Callable
from typing import Annotated

import typer

from wardfs import paths
from wardfs.cli import session
from wardfs.cli.arguments import AsJson, FilePath, Reason
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import Outcome, Refused, SurfaceStatus
from wardfs.errors import StoreBroken
from wardfs.text import argument, counted, visible

Adopt = Annotated[bool, typer.Option("--adopt", help="Keep the changed bytes, as a new version.")]
NeededReason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")]


def repair(
    ctx: typer.Context, path: FilePath, adopt: Adopt = False, as_json: AsJson = False
) -> None:
    """Put back a file that was changed behind the mount, or all such files of a folder."""
    ward = session.chosen(ctx)

    def mend(path: str) -> tuple[str, Outcome]:
        outcome = ward.repair(path, adopt=adopt)
        if outcome.changed:
            how = "with the change adopted as" if adopt else "at"
            return f"{visible(path)} holds again, {how} version {outcome.version}.", outcome
        if outcome.set_aside or outcome.version is None:
            return f"{visible(path)} is out of the vault.", outcome
        return f"{visible(path)} is intact. There is nothing to repair.", outcome

    top, files = _folder(ward, path)
    # What was planted in a folder's place has the folder's name.
    if files and all(each.path != top for each in files):
        _mend_all(top, files, mend, as_json)
    else:
        _report(*mend(top), as_json)


def snap(
    ctx: typer.Context, path: FilePath, reason: Reason = None, as_json: AsJson = False
) -> None:
    """Make a guarded file read-only at once, for everyone."""
    ward = session.chosen(ctx)
    path = ward.path(path)
    outcome = ward.snap(path, reason=reason)
    undo = f"`wardfs reweave {argument(path)} --reason ...`"
    _report(f"{visible(path)} is snapped: read-only until you run {undo}.", outcome, as_json)


def reweave(
    ctx: typer.Context, path: FilePath, reason: NeededReason, as_json: AsJson = False
) -> None:
    """Start a snapped file afresh from its last committed version, or a folder's damaged files."""
    ward = session.chosen(ctx)

    def mend(path: str) -> tuple[str, Outcome]:
        outcome = ward.reweave(path, reason=reason)
        told = f"{visible(path)} holds again, with new threads, at version {outcome.version}."
        return told, outcome

    top, files = _folder(ward, path)
    if files := [each for each in files if each.version and each.path != top]:
        _mend_all(top, files, mend, as_json)
    else:
        _report(*mend(top), as_json)


def _folder(ward: Session, given: str) -> tuple[str, list[SurfaceStatus]]:
    """The ward's name for a path, and the guarded or planted files at it or below it."""
    top = "" if given and ward.is_top(given) else ward.path(given)
    if top and ward.explain(top).exists:
        return top, []
    return top, [each for each in ward.status().surfaces if paths.is_within(each.path, top)]


def _mend_all(
    top: str,
    files: list[SurfaceStatus],
    mend: Callable[[str], tuple[str, Outcome]],
    as_json: bool,
) -> None:
    """Mend each damaged file. One that cannot be mended does not stop the others."""
    results: list[dict[str, object]] = []
    for path in (each.path for each in files if each.tension != "Holds"):
        try:
            told, outcome = mend(path)
        except (Refused, StoreBroken) as error:
            results.append({"path": path, "error": str(error)})
            output.warn(str(error), "red")
            continue
        results.append({"path": path, **outcome.model_dump()})
        if not as_json:
            _report(told, outcome, as_json=False)
    left = sum("error" in each for each in results)
    where = visible(f"{top}/") if top else "the ward"
    if not results:
        summary = f"Every guarded file in {where} is intact. There is nothing to mend."
    else:
        summary = (
            f"Mended {len(results) - left:,} of {counted(len(results), 'damaged file')} in {where}."
        )
    output.report(as_json, results, summary, "red" if left else "green")
    raise typer.Exit(int(bool(left)))


def _report(told: str, outcome: Outcome, as_json: bool) -> None:
    if as_json:
        output.print_json(outcome)
        return
    say(told, "green")
    if outcome.set_aside:
        say(f"What stood in the vault is kept as {visible(outcome.set_aside)}")
