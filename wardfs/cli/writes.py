"""edit, put, rm: the principal's own changes."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from wardfs import paths
from wardfs.cli import output, session
from wardfs.cli.arguments import FilePath
from wardfs.cli.output import AsJson, say
from wardfs.cli.session import Session
from wardfs.client import Outcome
from wardfs.errors import BadInput, WardError
from wardfs.messages import requests
from wardfs.text import argument, counted, visible

_TOO_QUICK = 3.0  # seconds: `code` and `subl` hand the file to a window, and return in less


def put(ctx: typer.Context, path: FilePath, as_json: AsJson = False) -> None:
    """Replace a file with standard input."""
    ward = session.chosen(ctx)
    path = ward.path(path)
    most = ward.largest_file()
    if session.at_terminal():
        output.warn(f"Type the new text of {visible(path)}, then Ctrl-D. Ctrl-C cancels.", "dim")
    if ward.explain(path).is_free:
        file = _on_mount(ward, path)
        with file.open("wb") as out:
            shutil.copyfileobj(sys.stdin.buffer, out)
        _report(path, Outcome(changed=[path]), as_json)
    else:
        _report(path, ward.put(path, sys.stdin.buffer.read(most + 1)), as_json)


def rm(ctx: typer.Context, path: FilePath, as_json: AsJson = False) -> None:
    """Delete a guarded file, or those of a folder. History keeps them."""
    ward = session.chosen(ctx)
    path = ward.path(path)
    outcome = ward.remove(path)
    if as_json:
        output.print_json(outcome)
    else:
        what = "" if outcome.changed == [path] else f"{counted(len(outcome.changed), 'file')} in "
        say(f"Deleted {what}{visible(path)}. `wardfs log {argument(path)}` lists its versions.")


def edit(ctx: typer.Context, path: FilePath, as_json: AsJson = False) -> None:
    """Change a file in $EDITOR."""
    ward = session.chosen(ctx)
    path = ward.path(path)
    ward.largest_file()  # no daemon is better news before the typing than after it
    rule = ward.explain(path)
    if rule.is_free:
        _run_editor(_on_mount(ward, path))
        return
    current = ward.content(path) if rule.exists else None
    before, base = (current.data, current.hash) if current else (b"", "")
    if not ward.has_key():
        ward.order(requests.Put(path=path, data=before, base=base))  # refused, and on the record
    # Not in /tmp, where the familiar could change it on its way to being signed.
    box = tempfile.mkdtemp(prefix="edit-", dir=ward.record.state)
    draft = Path(box, os.fsdecode(paths.encode(paths.split(path)[1])))
    draft.write_bytes(before)
    way_on = ward.record.command(f"put {argument(path)} < {argument(str(draft))}")
    try:
        started = time.monotonic()
        editor = _run_editor(draft)
        after = draft.read_bytes()
        if after == before and time.monotonic() - started < _TOO_QUICK:
            raise WardError(
                f"{visible(path)} was not changed: `{visible(editor)}` returned at once, before "
                'any edit. If it opens a window, make it wait, as in EDITOR="code --wait".'
            )
        is_same = after == before
        outcome = (
            Outcome() if is_same else ward.order(requests.Put(path=path, data=after, base=base))
        )
    except WardError as error:
        error.add_note(f"The editor's copy is kept. To commit it once it is right, run\n{way_on}")
        raise
    shutil.rmtree(box)
    _report(path, outcome, as_json)


def _run_editor(file: Path) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor and session.at_terminal():
        editor = next(filter(shutil.which, ("editor", "nano", "vi")), None)
    if not editor:
        raise BadInput("No editor is set. Set EDITOR, or give the text to `wardfs put`.")
    # As git does: the setting is shell text, and the file's name is only ever an argument.
    if status := subprocess.call(["sh", "-c", f'{editor} "$@"', "sh", str(file)]):
        raise WardError(f"Nothing was changed: `{visible(editor)}` ended with status {status}.")
    return editor


def _on_mount(ward: Session, path: str) -> Path:
    file = ward.record.directory / os.fsdecode(paths.encode(path))
    # The familiar may make links among free files, and must not steer our writes with them.
    if os.path.realpath(file) != str(file):
        raise BadInput(f"{visible(path)} is, or lies behind, a symlink. Name the real file.")
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def _report(path: str, outcome: Outcome, as_json: bool) -> None:
    for warning in outcome.warnings:
        output.warn(f"warning: {warning}")
    if as_json:
        output.print_json(outcome)
    elif not outcome.changed:
        say(f"{visible(path)} is unchanged.")
    elif outcome.version is None:
        say(f"Wrote {visible(path)}. It is not guarded, so it has no history.")
    else:
        say(f"Saved {visible(path)} as version {outcome.version}.", "green")
        for label, names in (("Now guarded", outcome.now_guarded), ("Now free", outcome.now_free)):
            if names:
                more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
                say(f"{label}: {', '.join(map(visible, names[:10]))}{more}.")
