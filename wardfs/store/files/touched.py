"""Which free files each process and session has written, so that an undo can name them.

A free file has no history, and this is only a hint. It is kept out of the ledger, in a log that is
neither signed nor synced, and whose older half is dropped when it is full.
"""

import json
from contextlib import suppress
from pathlib import Path

_MOST_BYTES = 4 << 20  # of each half
_MOST_LISTED = 200


class Touched:
    def __init__(self, folder: Path) -> None:
        self._halves = folder / "touched.old", folder / "touched"

    def add(self, process: str, session: str | None, names: list[str]) -> None:
        older, newer = self._halves
        with suppress(OSError), newer.open("a", encoding="ascii") as log:
            log.write(json.dumps({"process": process, "session": session, "paths": names}) + "\n")
            if log.tell() > _MOST_BYTES:
                newer.replace(older)

    def by(self, kind: str, name: str) -> list[str]:
        """The files of one `process` or `session`, in the order in which it first wrote them."""
        found: dict[str, None] = {}
        wanted = json.dumps({kind: name})[1:-1].encode()
        for half in self._halves:
            with suppress(OSError):
                for line in (each for each in half.read_bytes().splitlines() if wanted in each):
                    with suppress(ValueError):  # a crash cut it short
                        found |= dict.fromkeys(json.loads(line)["paths"])
        return list(found)[:_MOST_LISTED]
