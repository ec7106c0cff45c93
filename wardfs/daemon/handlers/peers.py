"""Another agent's suggestions. One can only ever become a proposal that waits for the principal."""

from wardfs.daemon.handlers.call import Call, Done, Handlers
from wardfs.errors import Held
from wardfs.gate.change import PEER, Append, Change, Meta, Write, Writer
from wardfs.gate.decision import Refuse
from wardfs.messages import peers
from wardfs.policy import Tier
from wardfs.store.ledger import Entry


def _suggest(call: Call, query: peers.Suggest) -> Done:
    gate, path, origin = call.gate, query.path, query.origin
    chain = (f"mesh[{origin.message}]", f"{origin.harness}[{origin.incarnation}]")
    writer = Writer(PEER + origin.task, call.writer.uid, chain=chain, origin=origin.model_dump())
    if (tier := gate.policy.rule(path).tier) not in (Tier.REVIEWED, Tier.LOGGED):
        cause = "it is protected" if tier is Tier.PROTECTED else "it is not guarded"
        gate.refuse(writer, "suggest", Refuse(path, f"{cause}, so no peer may propose to it", ""))
    data, surface = query.text.encode(), gate.store.catalog.get(path)
    if query.append:
        data = _as_lines(
            data, bytes(gate.store.bodies.of(surface).data[-4096:]) if surface else b""
        )
    meta = Meta() if surface else Meta(0o644)
    edit = Append(path, data) if query.append and surface else Write(path, data, meta)
    reason = f"{' '.join(query.reason.split())} ({origin.message})"
    try:
        if data or not query.append:
            gate.submit(Change((edit,), writer, proposed_for=reason, event="suggest"))
    except Held as held:
        return Done(held.proposal)
    return Done(None)


def _as_lines(added: bytes, before: bytes) -> bytes:
    """A peer cannot see how the file ends, or how its lines do."""
    end = b"\r\n" if b"\r\n" in before else b"\n"
    start = end if added and before and not before.endswith(b"\n") else b""
    return start + b"".join(line + end for line in added.splitlines())


def _trace(call: Call, query: peers.Trace) -> Done:
    reason = f"the familiar's suggestion {query.message} to {query.target}"
    detail = query.model_dump(include={"message", "target", "envelope"})
    call.gate.store.ledger.append(
        Entry("message", reason=f"{reason}: {query.state}", detail=detail)
    )
    return Done(None)


HANDLERS: Handlers = {peers.Suggest: _suggest, peers.Trace: _trace}
