"""The end of a veto window: the evidence is replayed, and the change goes through the gate again.

Nothing is written before then, so nothing is ever undone.
"""

from wardfs.errors import Refused
from wardfs.gate.change import Change, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.gate.proposals import approval_paths, veto_windows
from wardfs.gate.rules import invariants
from wardfs.operations import approving
from wardfs.operations.editing import land
from wardfs.store.proposals import Proposal
from wardfs.store.windows import Window


def end(gate: Gate, window: Window) -> Landed | None:
    proposal = approving.find(gate, window.proposal)
    for path in (proposal.path, *invariants.SOURCES):
        gate.inspector.glance(path)
    edits = gate.store.proposals.edits(proposal.id)
    tried = approval_paths.trials(gate, edits)
    if approval_paths.evidence_hash(tried) != veto_windows.evidence_of(gate.store, window):
        _turn_down(gate, proposal, "evidence_diverged", "the file has changed since it was made")
        return None
    found = approval_paths.assess(gate, proposal, tried)
    if found.path.kind.label != window.label:
        cause = found.needs_a_human or "ward.toml has changed its approval path"
        _turn_down(gate, proposal, "revalidation_failed", cause)
        return None
    origin, reason = proposal.origin, "its veto window ended"
    change = Change(
        tuple(approving.edit_of(gate, each) for each in edits),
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
