"""Another agent's suggestions. One can only ever become a proposal that waits for the principal."""

from wardfs.errors import Held
from wardfs.gate.authority import Peer
from wardfs.gate.change import PEER, Append, Change, Meta, Proposing, Write, Writer
from wardfs.gate.decision import Refuse
from wardfs.messages import peers
from wardfs.operations.call import Call, Done
from wardfs.policy import Tier
from wardfs.store.events.ledger import Entry


def suggest(call: Call, query: peers.Suggest) -> Done:
    store, gate, path, origin = call.store, call.gate, query.path, query.origin
    chain = (f"mesh[{origin.message}]", f"{origin.harness}[{origin.incarnation}]")
    writer = Writer(
        PEER + origin.task, call.writer.uid, chain=chain, authority=Peer(origin.model_dump())
    )
    if (tier := gate.policy.rule(path).tier) not in (Tier.REVIEWED, Tier.LOGGED):
        cause = "it is protected" if tier is Tier.PROTECTED else "it is not guarded"
        gate.refuse(writer, "suggest", Refuse(path, f"{cause}, so no peer may propose to it", ""))
    data, surface = query.text.encode(), store.catalog.get(path)
    if query.append:
        data = _as_lines(data, bytes(store.bodies.of(surface).data[-4096:]) if surface else b"")
    meta = Meta() if surface else Meta(0o644)
    edit = Append(path, data) if query.append and surface else Write(path, data, meta)
    reason = f"{' '.join(query.reason.split())} ({origin.message})"
    try:
        if data or not query.append:
            gate.submit(Change((edit,), writer, Proposing(reason)))
    except Held as held:
        return Done(held.proposal)
    return Done(None)


def _as_lines(added: bytes, before: bytes) -> bytes:
    """Whole lines with the file's own line ends, which a peer cannot see."""
    end = b"\r\n" if b"\r\n" in before else b"\n"
    start = end if added and before and not before.endswith(b"\n") else b""
    return start + b"".join(line + end for line in added.splitlines())


def trace(call: Call, query: peers.Trace) -> Done:
    reason = f"the familiar's suggestion {query.message} to {query.target}"
    detail = query.model_dump(include={"message", "target", "envelope"})
    call.store.ledger.append(Entry("message", reason=f"{reason}: {query.state}", detail=detail))
    return Done(None)
