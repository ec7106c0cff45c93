"""Admits an addition to a protected MEMORY.md, on the strength of the policy's logged state."""

import hashlib
from dataclasses import replace

from wardfs.diff import shared_ends
from wardfs.errors import Refused
from wardfs.gate.change import Change, Writer
from wardfs.gate.gate import Gate
from wardfs.policy import POLICY_FILE
from wardfs.store.events.ledger import Entry
from wardfs.store.store import Store
from wardfs.text import Bytes

_PAGE = 200


def admission(
    store: Store, gate: Gate, change: Change, before: Bytes, after: Bytes
) -> Entry | None:
    """The event for an approved addition. What also drops bytes is the principal's own write."""
    head, tail = shared_ends(before, after)
    if head + tail < len(before):
        return None
    detail = {
        "entry_hash": hashlib.sha256(after[head : len(after) - tail]).hexdigest(),
        "source_attestation": f"{store.id}:{_attested(store, gate, change.writer)}",
    }
    entry = change.entry("admit", "admitted", gate.channel)
    return replace(entry, path=change.edits[0].path, detail={**entry.detail, **detail})


def _attested(store: Store, gate: Gate, by: Writer) -> int:
    """The event of the state in force, once its signature and the policy's bytes check out."""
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
    return gate.log_policy(by)  # a crash came between the commit and its event
