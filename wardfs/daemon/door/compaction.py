"""The interlock round a harness's compaction. While one is open, the channel is Forced.

The familiar's own hooks open and close them, with no signature. That is safe because one
only tightens: one that is closed early, or never opened, leaves the usual rules.
"""

import posixpath
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace

from blake3 import blake3

from coven_threads import Channel, Snapped
from wardfs import paths
from wardfs.errors import OverLimit
from wardfs.gate.change import Writer
from wardfs.gate.gate import Gate
from wardfs.policy import Tier
from wardfs.store.events.ledger import Entry
from wardfs.store.store import Store

LIFETIME = 300  # seconds: the closing hook does not always fire
IDENTITY_FILES = ("soul.md", "identity.md")
_MOST_OPEN = 64
_LISTED = 50  # files or proposals, in one event

Hashes = dict[str, tuple[int, str | None]]  # path: its version, and the hash of its vault file


@dataclass(slots=True, eq=False)
class _Compaction:
    writer: Writer
    said: dict[str, str]  # harness, session, trigger
    ends: float
    seq: int | None = None
    before: Hashes | None = None
    held: list[int] = field(default_factory=list)
    refused: int = 0


class Compactions:
    def __init__(
        self, store: Store, gate: Gate, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._store, self._gate = store, gate
        self._clock = clock
        self._open: dict[tuple[str, str, str], _Compaction] = {}
        self.on_open: Callable[[], None] = lambda: None
        store.ledger.listeners.append(self._notice)

    def __bool__(self) -> bool:
        return bool(self._open)

    def identity(self, folder: str = "") -> dict[str, str | None]:
        """A workspace's identity files, each with why it cannot be injected, if it cannot."""
        store = self._store
        inside = store.catalog.names_in(folder)
        names = [posixpath.join(folder, n) for n in inside if n.lower() in IDENTITY_FILES]
        found = {}
        for path in sorted(filter(store.catalog.get, names), key=str.lower, reverse=True):
            self._gate.inspector.glance(path)
            trouble = store.tensions.get(path)
            is_lost = trouble and isinstance(trouble.tension, Snapped)
            found[path] = trouble.message if trouble and is_lost else None
        return found

    def open(self, writer: Writer, said: dict[str, str]) -> Generator[None, None, None]:
        key = (writer.name, said["harness"], said["session"])
        if earlier := self._open.get(key):
            yield from self._end(earlier, "abandoned", "the session began another compaction")
        if len(self._open) >= _MOST_OPEN:
            raise OverLimit(f"{_MOST_OPEN} compactions are open already. Try again in a minute.")
        compaction = self._open[key] = _Compaction(writer, said, self._clock() + LIFETIME)
        self._gate.note_compactions(any_open=True)
        self.on_open()
        compaction.before = yield from self._hashes()
        compaction.seq = self._log(compaction, "opened", None, before=_summary(compaction.before))

    def close(
        self, writer: Writer, said: dict[str, str], failure: str | None
    ) -> Generator[None, None, None]:
        """End a compaction. After its expiry or a restart, all is still verified and logged."""
        compaction = self._open.get((writer.name, said["harness"], said["session"]))
        yield from self._end(compaction or _Compaction(writer, said, 0), "closed", failure)

    def seconds_left(self) -> float:
        return min((each.ends - self._clock() for each in self._open.values()), default=1e9)

    def expire(self) -> Generator[None, None, None]:
        while due := [each for each in self._open.values() if each.ends <= self._clock()]:
            yield from self._end(due[0], "expired", "its closing hook did not come")

    def _end(
        self, compaction: _Compaction, decision: str, why: str | None
    ) -> Generator[None, None, None]:
        try:
            after = yield from self._hashes()
            identity = self.identity()
            why = why or next(filter(None, identity.values()), None)
            decision = "stopped" if decision == "closed" and why else decision
            self._log(
                compaction,
                decision,
                why,
                opened=compaction.seq,
                after=_summary(after),
                preserved=self._committed(identity) if decision == "closed" else {},
                held=compaction.held,
                refused=compaction.refused,
                **self._differences(compaction.before or after, after),
            )
        finally:
            self._open = {key: each for key, each in self._open.items() if each is not compaction}
            self._gate.note_compactions(any_open=bool(self._open))

    def _hashes(self) -> Generator[None, None, Hashes]:
        """Hash the bytes that are really in the vault. Checking the strands frays on a mismatch."""
        gate, store, found = self._gate, self._store, Hashes()
        for path in [each.path for each in store.catalog]:
            if gate.policy.rule(path).tier <= Tier.REVIEWED and (
                surface := store.catalog.get(path)
            ):
                gate.inspector.inspect(path)
                digest: str | None = surface.hash.hex()
                if store.tensions.get(path):
                    try:
                        digest = blake3(store.vault.read(path, surface.size + 1)).hexdigest()
                    except OSError:
                        digest = None
                found[path] = surface.version, digest
            yield
        return found

    def _committed(self, names: dict[str, str | None]) -> dict[str, str]:
        surfaces = filter(None, map(self._store.catalog.get, names))
        return {each.path: each.hash.hex() for each in surfaces}

    def _differences(self, before: Hashes, after: Hashes) -> dict[str, list[str]]:
        """What has changed, which only the principal could commit: veto windows wait."""
        changed = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
        damaged = [path for path in after if self._store.tensions.get(path)]
        own = [path for path in changed if path not in damaged]
        return {"by_principal": own[:_LISTED], "damaged": damaged[:_LISTED]}

    def _notice(self, entry: Entry) -> None:
        for compaction in self._open.values():
            compaction.refused += entry.decision == "refused"
            is_new = entry.decision == "held" and entry.proposal not in compaction.held
            if is_new and entry.proposal and len(compaction.held) < _LISTED:
                compaction.held.append(entry.proposal)

    def _log(
        self, compaction: _Compaction, decision: str, why: str | None, **detail: object
    ) -> int:
        by = f"{compaction.said['harness']}, {compaction.said['trigger']}"
        reason = f"{by}: {why}" if why else by
        entry = compaction.writer.entry("compaction", decision, reason, Channel.FORCED)
        return self._store.ledger.append(replace(entry, detail={**compaction.said, **detail}))


def _summary(hashes: Hashes) -> dict[str, object]:
    """One hash for them all, and those of the files nearest the top."""
    whole = blake3()
    for path, (_, digest) in sorted(hashes.items()):
        whole.update(paths.encode(f"{path}\0{digest}\0"))
    first = sorted(hashes, key=lambda path: (path.count("/"), path))[:_LISTED]
    return {"all": whole.hexdigest(), "files": {path: hashes[path][1] for path in first}}
