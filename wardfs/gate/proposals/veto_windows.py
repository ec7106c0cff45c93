"""Opens a proposal's veto window, if its path is automatic. `promotion` ends it."""

from contextlib import suppress

from wardfs.errors import StoreBroken
from wardfs.gate.proposals import approval_paths, vetoes
from wardfs.messages import timestamp
from wardfs.policy import Policy
from wardfs.store.events.ledger import Entry
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store
from wardfs.store.windows import Window


def consider(store: Store, policy: Policy, number: int) -> Window | None:
    """Open a veto window after a hold. A repeat keeps its own, and other text starts anew."""
    proposal, window = store.proposals.get(number), store.windows.get(number)
    if proposal and proposal.files > 1 and not window:  # only one file's change lands by itself
        return None
    edits = store.proposals.edits(number)
    if not proposal or (not window and approval_paths.by_blocks(policy, edits).kind.is_human):
        return None
    tried = approval_paths.trials(store, edits)
    evidence = approval_paths.evidence_hash(tried)
    if window and evidence == evidence_of(store, window):
        return window
    path = approval_paths.assess(store, policy, proposal, tried).path
    with store.db.transaction():
        if window:
            drop(store, proposal, "its text has changed")
        if path.veto is None:
            return None
        seconds, label = path.veto.duration.secs, path.kind.label
        seq = log(
            store,
            proposal,
            "opened",
            f"{label}: it lands in {seconds / 3600:g} h unless it is rejected",
            approval_path=label,
            deadline=timestamp(store.clock() + seconds * 10**9),
            evidence=evidence,
        )
        store.windows.put(window := Window(number, seq, label, seconds))
    return window


def forgo(store: Store, number: int) -> None:
    """Leave no veto window open for a text that its writer may not have meant."""
    proposal, window = store.proposals.get(number), store.windows.get(number)
    if proposal and window:
        tried = approval_paths.trials(store, store.proposals.edits(number))
        if approval_paths.evidence_hash(tried) != evidence_of(store, window):
            drop(store, proposal, "its text has changed")


def reconsider(store: Store, policy: Policy, old: Policy) -> None:
    """Start each proposal afresh whose approval path a new policy has changed."""
    for window in store.windows.all():
        proposal = store.proposals.get(window.proposal)
        assert proposal
        if old.approval_path(proposal.path) != policy.approval_path(proposal.path):
            drop(store, proposal, "ward.toml has changed its approval path")
            consider(store, policy, proposal.id)


def follow_veto(store: Store, path: str) -> None:
    """Closes the window of each other proposal for the file that repeats what was vetoed."""
    for number, edit in store.proposals.on(path):
        if store.windows.get(number) and (proposal := store.proposals.get(number)):
            # One that cannot be read is turned down when its window ends.
            with suppress(StoreBroken):
                if why := vetoes.repeated(store, approval_paths.trials(store, [edit])[0]):
                    drop(store, proposal, why)


def evidence_of(store: Store, window: Window) -> str | None:
    """The evidence hash of a veto window, from its signed event and not from the table."""
    opened = store.ledger.vouched(window.seq) or {}
    if (opened.get("event"), opened.get("proposal")) != ("window", window.proposal):
        return None
    return str(opened["detail"].get("evidence"))


def ends_at(store: Store, window: Window) -> int:
    return store.clock() + int(max(0, window.seconds_left) * 1e9)


def drop(store: Store, proposal: Proposal, reason: str) -> None:
    """Close the window, and leave its proposal waiting for the owner."""
    with store.db.transaction():
        store.windows.delete(proposal.id)
        log(store, proposal, "closed", reason, close="superseded")


def log(store: Store, proposal: Proposal, decision: str, reason: str, **detail: str) -> int:
    entry = Entry(
        "window",
        path=proposal.path,
        decision=decision,
        reason=reason,
        proposal=proposal.id,
        detail=detail,
    )
    return store.ledger.append(entry)
