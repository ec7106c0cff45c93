"""Hands a text to the principal's editor."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from wardfs import paths
from wardfs.cli import session
from wardfs.errors import BadInput, WardError
from wardfs.home import Record
from wardfs.text import visible

_TOO_QUICK = 3.0  # seconds: `code` and `subl` hand the file to a window, and return in less


class EditorCopy:
    """A copy to edit. It stays until `discard`, so that a failure loses no typing."""

    def __init__(self, record: Record, path: str, text: bytes) -> None:
        # Not in /tmp, where the familiar could change it on its way to being signed.
        box = tempfile.mkdtemp(prefix="edit-", dir=record.scratch)
        self.file = Path(box, os.fsdecode(paths.encode(paths.split(path)[1])))
        self.file.write_bytes(text)
        self._path, self._text = path, text

    def edited(self) -> bytes:
        started = time.monotonic()
        editor = run(self.file)
        after = self.file.read_bytes()
        if after == self._text and time.monotonic() - started < _TOO_QUICK:
            raise WardError(
                f"{visible(self._path)} was not changed: `{visible(editor)}` returned at once, "
                'before any edit. If it opens a window, make it wait, as in EDITOR="code --wait".'
            )
        return after

    def discard(self) -> None:
        shutil.rmtree(self.file.parent)


def run(file: Path) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor and session.at_terminal():
        editor = next(filter(shutil.which, ("editor", "nano", "vi")), None)
    if not editor:
        raise BadInput("No editor is set. Set EDITOR, or give the text to `wardfs put`.")
    # As git does: the setting is shell text, and the file's name is only ever an argument.
    # And Ctrl-C is the editor's. A handler, unlike SIG_IGN, is not inherited.
    usual = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = subprocess.call(["sh", "-c", f'trap : INT; {editor} "$@"', "sh", str(file)])
    finally:
        signal.signal(signal.SIGINT, usual)
    if status:
        raise WardError(f"Nothing was changed: `{visible(editor)}` ended with status {status}.")
    return editor
