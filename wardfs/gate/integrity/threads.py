"""A surface's threads, made from what the store holds whenever they are needed.

Ids are derived, not drawn, so they last until the surface is rewoven. The weave that judges a
change has only that surface's threads: the live pattern never looks at another's.
"""

from contextlib import suppress
from uuid import UUID

from blake3 import blake3

import coven_threads as core
from coven_threads import Channel, StrandKind, Thread
from wardfs import paths
from wardfs.errors import WardError
from wardfs.gate.change import FAMILIAR, PRINCIPAL
from wardfs.policy import Rule
from wardfs.policy import writers as names
from wardfs.store.store import Store
from wardfs.store.texts.bodies import thread_surface

Verdict = core.Permit | core.DegradeToProposal | core.Reject

_PATTERN = core.SurfaceBySurface()
_REMEMBERED = 1024


def writers_of(rule: Rule) -> list[str]:
    return sorted({PRINCIPAL, *([FAMILIAR] if rule.writers is None else rule.writers)})


def ward_uuid(ward_id: str) -> UUID:
    """The id of the ward's weave, which is also that of its familiar and its manifest."""
    return _derived(ward_id.encode())


class Threads:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._ward = ward_uuid(store.id)
        self._permits: dict[object, core.Permit] = {}
        self._met = set(store.recall("writers").split())

    def writers(self, rule: Rule) -> list[str]:
        """Who has a thread under the rule. If anyone may write, each named writer that has come."""
        return sorted({*writers_of(rule), *(self._met if rule.writers is None else ())})

    def id_of(self, path: str, part: str) -> UUID:
        surface = self._store.catalog.get(path)
        woven = surface.woven if surface else 0
        return _derived(f"{self._store.id} {woven} {part}\0".encode() + paths.encode(path))

    def thread_id(self, path: str, writer: str) -> UUID:
        return self.id_of(path, f"thread {writer}")

    def of(self, path: str, rule: Rule, only: str | None = None) -> tuple[Thread, ...]:
        """A surface's threads. For a name with no version yet, their strands are blank."""
        store = self._store
        surface, trouble = store.catalog.get(path), store.tensions.get(path)
        digest, signature, entry, marker, seq, woven = (
            (
                *(surface.hash, surface.signature, surface.manifest_entry),
                *(surface.marker, surface.seq, surface.woven),
            )
            if surface
            else (b"", b"", b"", core.CONTRACT_HASH, 0, 0)
        )
        ids = [self.id_of(path, kind.value) for kind in StrandKind]
        since = core.Time.from_ns(woven)
        strands = (
            core.ContentHash(ids[0], core.HashAlgorithm.BLAKE3, digest),
            core.Signature(ids[1], store.key.fingerprint, core.SignatureKind.ED25519, signature),
            core.ManifestEntry(ids[2], self._ward, entry),
            core.AuditTrail(ids[3], since, f"ledger event {seq}"),
            core.SerializationMarker(ids[4], core.FORMAT_VERSION, marker),
        )
        name, tension = thread_surface(path), trouble.tension if trouble else core.Holds()
        return tuple(
            Thread(self.thread_id(path, who), name, who, strands, tuple(Channel), since, tension)
            for who in (self.writers(rule) if only is None else [only])
        )

    def verdict(self, path: str, rule: Rule, writer: str, channel: Channel) -> Verdict:
        """Ask the core whether this writer may change this surface. The core asks which strands a
        thread has, not what they hold. So a permit stands for as long as the surface's threads are
        the same ones, and hold."""
        surface = self._store.catalog.get(path)
        question = (path, surface and surface.woven, rule.writers, writer, channel)
        is_usual = isinstance(channel, Channel) and not self._store.tensions.get(path)
        if is_usual and (known := self._permits.get(question)):
            return known
        verdict = self._ask(path, rule, writer, channel)
        if is_usual and isinstance(verdict, core.Permit):
            if len(self._permits) >= _REMEMBERED:
                self._permits.clear()
            self._permits[question] = verdict
        return verdict

    def _ask(self, path: str, rule: Rule, writer: str, channel: Channel) -> Verdict:
        """Validate one thread alone, since all of a surface's threads have one tension."""
        self._meet(writer)
        is_bound = rule.writers is None or writer in rule.writers
        threads = self.of(path, rule, writer if is_bound else PRINCIPAL)
        weave = core.Weave(self._ward, self._ward, threads, _PATTERN)
        return core.validate(weave, core.Request(thread_surface(path), writer, channel))

    def _meet(self, writer: str) -> None:
        """Remember a named writer. Only the principal gives names, so no familiar can add one."""
        if writer != FAMILIAR and writer not in self._met and not names.fault(writer):
            self._met.add(writer)
            with suppress(WardError):
                self._store.remember("writers", " ".join(sorted(self._met)))


def _derived(material: bytes) -> UUID:
    return UUID(bytes=blake3(material).digest(16), version=4)
