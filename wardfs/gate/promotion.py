"""The end of a veto window: the evidence is replayed, and the change goes through the gate again.

Nothing is written before then, so nothing is ever undone.
"""

from wardfs.errors import Refused
from wardfs.gate import approval, assessment, identity, windows
from wardfs.gate.change import Change, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.principal import Landed, land
from wardfs.store.proposals import Proposal
from wardfs.store.windows import Window


def end(gate: Gate, window: Window) -> Landed | None:
    proposal = approval.find(gate, window.proposal)
    for path in (proposal.path, *identity.SOURCES):
        gate.inspector.glance(path)
    edits = gate.store.proposals.edits(proposal.id)
    tried = assessment.trials(gate, edits)
    if assessment.evidence_hash(tried) != windows.evidence_of(gate.store, window):
        _turn_down(gate, proposal, "evidence_diverged", "the file has changed since it was made")
        return None
    found = assessment.assess(gate, proposal, tried)
    if found.path.kind.label != window.label:
        cause = found.needs_a_human or "ward.toml has changed its approval path"
        _turn_down(gate, proposal, "revalidation_failed", cause)
        return None
    origin, reason = proposal.origin, "its veto window ended"
    change = Change(
        tuple(approval.edit_of(gate, each) for each in edits),
        Writer(origin.writer, origin.uid, origin.gid, origin.chain),
        promoted=True,
        event="approve",
        reason=reason,
        proposal=proposal.id,
    )
    try:
        return land(gate, change, lambda: gate.holds.close(proposal, "approved", reason))
    except Refused as refusal:
        _turn_down(gate, proposal, "revalidation_failed", str(refusal).splitlines()[0])
        return None


def _turn_down(gate: Gate, proposal: Proposal, close: str, cause: str) -> None:
    gate.holds.close(proposal, "rejected", f"{close}: {cause}", close=close)
