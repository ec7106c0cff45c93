"""Opens a proposal's veto window, if its path is automatic. `promotion` ends it."""

from contextlib import suppress
from typing import TYPE_CHECKING

from wardfs.errors import StoreBroken
from wardfs.gate.proposals import approval_paths, vetoes
from wardfs.messages import timestamp
from wardfs.policy import Policy
from wardfs.store.ledger import Entry
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store
from wardfs.store.windows import Window

if TYPE_CHECKING:
    from wardfs.gate.gate import Gate


def consider(gate: "Gate", number: int) -> Window | None:
    """After each hold. A repeat keeps its window; any other text starts a new one."""
    store = gate.store
    proposal, window = store.proposals.get(number), gate.windows.get(number)
    edits = store.proposals.edits(number)
    if not proposal or (not window and approval_paths.by_blocks(gate.policy, edits).kind.is_human):
        return None
    tried = approval_paths.trials(gate, edits)
    evidence = approval_paths.evidence_hash(tried)
    if window and evidence == evidence_of(store, window):
        return window
    path = approval_paths.assess(gate, proposal, tried).path
    with store.db.transaction():
        if window:
            _drop(gate, proposal, "its text has changed")
        if path.veto is None:
            return None
        seconds, label = path.veto.duration.secs, path.kind.label
        seq = _log(
            store,
            proposal,
            "opened",
            f"{label}: it lands in {seconds / 3600:g} h unless it is rejected",
            approval_path=label,
            deadline=timestamp(store.clock() + seconds * 10**9),
            evidence=evidence,
        )
        gate.windows.put(window := Window(number, seq, label, seconds))
    gate.on_window()
    return window


def forgo(gate: "Gate", number: int) -> None:
    """After the hold of a text that its writer may not have meant, which must wait for a human."""
    proposal, window = gate.store.proposals.get(number), gate.windows.get(number)
    if proposal and window:
        tried = approval_paths.trials(gate, gate.store.proposals.edits(number))
        if approval_paths.evidence_hash(tried) != evidence_of(gate.store, window):
            _drop(gate, proposal, "its text has changed")


def reconsider(gate: "Gate", old: Policy) -> None:
    """After a change of policy, a proposal whose path has changed starts afresh on the new one."""
    for window in gate.windows.all():
        proposal = gate.store.proposals.get(window.proposal)
        assert proposal
        if old.approval_path(proposal.path) != gate.policy.approval_path(proposal.path):
            _drop(gate, proposal, "ward.toml has changed its approval path")
            consider(gate, proposal.id)


def follow_veto(gate: "Gate", path: str) -> None:
    """Closes the window of each other proposal for the file that repeats what was vetoed."""
    for number, edit in gate.store.proposals.on(path):
        if gate.windows.get(number) and (proposal := gate.store.proposals.get(number)):
            # One that cannot be read is turned down when its window ends.
            with suppress(StoreBroken):
                if why := vetoes.repeated(gate.store, approval_paths.trials(gate, [edit])[0]):
                    _drop(gate, proposal, why)


def evidence_of(store: Store, window: Window) -> str | None:
    """From the signed event, not from the table."""
    opened = store.ledger.vouched(window.seq) or {}
    if (opened.get("event"), opened.get("proposal")) != ("window", window.proposal):
        return None
    return str(opened["detail"].get("evidence"))


def ends_at(store: Store, window: Window) -> int:
    return store.clock() + int(max(0, window.seconds_left) * 1e9)


def _drop(gate: "Gate", proposal: Proposal, reason: str) -> None:
    with gate.store.db.transaction():
        gate.windows.delete(proposal.id)
        _log(gate.store, proposal, "closed", reason, close="superseded")


def _log(store: Store, proposal: Proposal, decision: str, reason: str, **detail: str) -> int:
    entry = Entry(
        "window",
        path=proposal.path,
        decision=decision,
        reason=reason,
        proposal=proposal.id,
        detail=detail,
    )
    return store.ledger.append(entry)
