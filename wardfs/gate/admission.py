"""The ward's logged states, and the admission of a memory on the strength of one."""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING
from uuid import UUID

import coven_threads as core
from wardfs.diff import shared_ends
from wardfs.errors import Refused
from wardfs.gate.change import Change, Writer
from wardfs.gate.rules.decide import entry_for
from wardfs.policy import POLICY_FILE
from wardfs.policy.schema import DialectA
from wardfs.store.contents import Bytes
from wardfs.store.ledger import Entry

if TYPE_CHECKING:
    from wardfs.gate.gate import Gate

_PAGE = 200


def log_state(gate: "Gate", by: Writer) -> int:
    """After a commit of ward.toml. The hash is the weave's, so it is too dear for other writes."""
    store, policy = gate.store, gate.policy
    surface = store.catalog.get(POLICY_FILE)
    assert surface
    document = policy.document
    version = document.meta.version if isinstance(document, DialectA) else str(surface.version)
    threads = tuple(t for s in store.catalog for t in gate.threads.of(s.path, policy.rule(s.path)))
    weave = core.Weave(UUID(int=0), UUID(int=0), threads, core.SurfaceBySurface())
    detail = {"ward_version": version, "ward_hash": weave.hash.hex()}  # it leaves ids out
    entry = entry_for(Change((), by), "policy", gate.channel, "permitted", "it is in force")
    return store.ledger.append(
        replace(entry, path=POLICY_FILE, version=surface.version, detail={**entry.detail, **detail})
    )


def admission(gate: "Gate", change: Change, before: Bytes, after: Bytes) -> Entry | None:
    """The event for an approved addition. What also drops bytes is the principal's own write."""
    head, tail = shared_ends(before, after)
    if head + tail < len(before):
        return None
    detail = {
        "entry_hash": hashlib.sha256(after[head : len(after) - tail]).hexdigest(),
        "source_attestation": f"{gate.store.id}:{_attested(gate, change.writer)}",
    }
    entry = entry_for(change, "admit", gate.channel, "admitted", change.reason)
    return replace(entry, path=change.edits[0].path, detail={**entry.detail, **detail})


def _attested(gate: "Gate", by: Writer) -> int:
    """The event of the state in force, once its signature and the policy's bytes check out."""
    store = gate.store
    gate.inspector.inspect(POLICY_FILE)
    surface = store.catalog.get(POLICY_FILE)
    if surface is None or store.tensions.get(POLICY_FILE):
        raise Refused(
            "Nothing is admitted while ward.toml is damaged. `wardfs status` says how to mend it."
        )
    before = store.ledger.head() + 1
    while before > surface.seq and (events := store.ledger.newest(POLICY_FILE, before, _PAGE)):
        for said in events:
            if (said.get("event"), said.get("version")) == ("policy", surface.version):
                if store.ledger.vouched(said["seq"]):
                    return int(said["seq"])
                raise Refused(
                    f"Nothing is admitted: ledger event {said['seq']}, which attests the policy, "
                    "has been tampered with. Run `wardfs verify`."
                )
        before = events[-1]["seq"]
    return log_state(gate, by)  # a crash came between the commit and its event
