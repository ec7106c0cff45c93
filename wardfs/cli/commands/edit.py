"""edit, put, rm: the principal's own changes."""

import io
import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import cast

import typer

from wardfs import paths
from wardfs.cli import editor, session
from wardfs.cli.arguments import AsJson, FilePath
from wardfs.cli.render import diffs, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import Outcome, ProposedFile
from wardfs.client.ward import send_signed
from wardfs.errors import BadInput, Refused, WardError
from wardfs.messages import LONGEST_UNANNOUNCED, requests
from wardfs.text import argument, counted, some, visible

_POLICY = "ward.toml"


def put(ctx: typer.Context, path: FilePath, as_json: AsJson = False) -> None:
    """Replace a file with standard input."""
    ward = session.chosen(ctx)
    path = ward.path(path)
    most = ward.largest_file()
    if session.at_terminal():
        output.warn(f"Type the new text of {visible(path)}, then Ctrl-D. Ctrl-C cancels.", "dim")
    source, rule = _standard_input(path), ward.explain(path)
    if not rule.is_free:
        _report(path, ward.put(path, source.read(most + 1)), as_json)
        return
    # A free file has no history, so it is not touched until all of its new text has come.
    with tempfile.TemporaryFile(dir=ward.record.scratch) as spool:
        shutil.copyfileobj(source, spool)
        spool.seek(0)
        with _on_mount(ward, path).open("wb") as out:
            shutil.copyfileobj(spool, out)
    _report(path, Outcome(changed=[path]), as_json)


def _standard_input(path: str) -> io.BufferedReader:
    """Standard input, unless it is an empty pipe: more often a failed command than a wish."""
    if sys.stdin is not None:
        source = cast(io.BufferedReader, sys.stdin.buffer)
        if not stat.S_ISFIFO(os.fstat(source.fileno()).st_mode) or source.peek():
            return source
    raise BadInput(
        f"{visible(path)} was not changed: no text came on standard input. "
        f"To make it empty, run `wardfs put {argument(path)} < /dev/null`."
    )


def rm(ctx: typer.Context, path: FilePath, as_json: AsJson = False) -> None:
    """Delete a guarded file, or those of a folder. History keeps them."""
    ward = session.chosen(ctx)
    path = ward.path(path)
    outcome = ward.remove(path)
    what = "" if outcome.changed == [path] else f"{counted(len(outcome.changed), 'file')} in "
    told = f"Deleted {what}{visible(path)}. `wardfs log {argument(path)}` lists its versions."
    output.report(as_json, outcome, told)


def edit(ctx: typer.Context, path: FilePath, as_json: AsJson = False) -> None:
    """Change a file in $EDITOR."""
    ward = session.chosen(ctx)
    path = ward.path(path)
    ward.largest_file()  # no daemon is better news before the typing than after it
    rule = ward.explain(path)
    if rule.link is not None:
        raise BadInput(
            f"{visible(path)} is a symlink to {visible(rule.link)}. Name the file that it leads to."
        )
    if rule.is_free:
        editor.run(_on_mount(ward, path))
        return
    current = ward.content(path) if rule.exists else None
    before, base = (current.data, current.hash) if current else (b"", "")
    if not ward.has_key():
        ward.order(requests.Put(path=path, data=before, base=base))  # refused, and on the record
    draft = editor.EditorCopy(ward.record, path, before)
    way_on = ward.record.command(f"put {argument(path)} < {argument(str(draft.file))}")
    outcome = Outcome()
    try:
        if (after := draft.edited()) != before:
            shown = _agreed_losses(ward, after) if path == _POLICY else []
            outcome = ward.order(requests.Put(path=path, data=after, base=base))
            rest = [warning for warning in outcome.warnings if warning not in shown]
            outcome = outcome.model_copy(update={} if as_json else {"warnings": rest})
    except WardError as error:
        if not as_json:
            _show_what_changed_meanwhile(ward, path, before)
        error.add_note(f"The editor's copy is kept. To commit it once it is right, run\n{way_on}")
        raise
    draft.discard()
    _report(path, outcome, as_json)


def _agreed_losses(ward: Session, policy: bytes) -> list[str]:
    shown = show_losses(ward, policy)
    if shown and session.at_terminal() and not typer.confirm("Save it all the same?", err=True):
        raise Refused(f"{_POLICY} was not changed.")
    return shown


def _show_what_changed_meanwhile(ward: Session, path: str, before: bytes) -> None:
    with suppress(WardError):
        if (now := ward.read(path)) != before:
            say("This changed while you were editing, and your copy does not have it:", "bold")
            diffs.show(ProposedFile(path=path, before=before, after=now, mode=None))


def _on_mount(ward: Session, path: str) -> Path:
    file = ward.record.directory / os.fsdecode(paths.encode(path))
    # The familiar may make links among free files, and must not steer our writes with them.
    if os.path.realpath(file) != str(file):
        raise BadInput(f"{visible(path)} is, or lies behind, a symlink. Name the real file.")
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def _report(path: str, outcome: Outcome, as_json: bool) -> None:
    output.warnings(outcome.warnings)
    if as_json:
        output.print_json(outcome)
    elif not outcome.changed:
        say(f"{visible(path)} is unchanged.")
    elif outcome.version is None:
        say(f"Wrote {visible(path)}. It is not guarded, so it has no history.")
    else:
        say(f"Saved {visible(path)} as version {outcome.version}.", "green")
        show_new_tiers(outcome)


def show_losses(ward: Session, new_policy: bytes) -> list[str]:
    """Print and return what a new ward.toml would protect less. The outcome will repeat it."""
    for line in (lines := losses_under(ward, new_policy)):
        output.warn(line)
    return lines


def losses_under(ward: Session, new_policy: bytes) -> list[str]:
    query, needs_key = requests.Losses(data=new_policy), len(new_policy) > LONGEST_UNANNOUNCED // 2
    lines: list[str] = send_signed(ward, query) if needs_key else ward.ask(query)
    return lines


def show_new_tiers(outcome: Outcome) -> None:
    for label, names in (("Now guarded", outcome.now_guarded), ("Now free", outcome.now_free)):
        if names:
            say(f"{label}: {some(names)}.")
