"""Notes the free files that a process writes, if an undo could ever be asked to name them.

That is so once it has a session, or has changed a guarded file. Until then it only remembers them.
"""

from wardfs.gate.change import Writer
from wardfs.gate.sessions import Sessions
from wardfs.store.store import Store

_MOST = 200  # of one process


class FreeFiles:
    def __init__(self, store: Store, sessions: Sessions) -> None:
        self._touched, self._sessions = store.touched, sessions

    def note(self, writer: Writer, path: str) -> None:
        process = writer.process
        if not process.token or len(process.free_files) >= _MOST:
            return
        session = self._sessions.labelled(writer).session
        if (session, path) not in process.free_files:
            process.free_files[session, path] = None
            if session or process.has_written:
                self._touched.add(process.token, session, [path])

    def note_guarded(self, writer: Writer) -> None:
        process = writer.process
        if process.token and not process.has_written:
            process.has_written = True
            if unlogged := [path for session, path in process.free_files if not session]:
                self._touched.add(process.token, None, unlogged)
