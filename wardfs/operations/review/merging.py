"""The end of a journal's wait: the new lines of its lossy save are appended."""

from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.gate.proposals import journals, veto_windows
from wardfs.operations.editing import land
from wardfs.operations.review import approving
from wardfs.store.store import Store
from wardfs.store.windows import Window


def end(store: Store, gate: Gate, window: Window) -> Landed | None:
    """Close the proposal as merged or, if its lines can no longer land, leave it to the owner."""
    proposal = approving.find(store, window.proposal)
    change = journals.merging(store, gate.policy, proposal)
    if change is None or (change.edits and not gate.would_land(change)):
        veto_windows.drop(
            store, proposal, "its new lines cannot be appended, so it needs the owner"
        )
        return None
    if not change.edits:
        gate.holds.close(proposal, "merged", "it has no line that the file lacks")
        return None
    reason = "its new lines were appended"
    return land(store, gate, change, lambda: gate.holds.close(proposal, "merged", reason))
