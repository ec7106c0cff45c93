"""Deciding proposals. An approval is one more change through the gate."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from blake3 import blake3

from coven_threads.approval import PathKind
from wardfs.errors import BadInput, Refused
from wardfs.gate import assessment, attestation, identity, moves
from wardfs.gate.change import Change, Writer
from wardfs.gate.decide import entry_for
from wardfs.gate.decision import Refuse
from wardfs.gate.gate import Gate
from wardfs.gate.principal import Landed, land, owned_like_folder
from wardfs.gate.probes import Trial
from wardfs.policy import Tier
from wardfs.store.permit import Edit, Meta, Move, Remove, Write
from wardfs.store.proposals import Closed, Proposal, Proposed
from wardfs.text import visible


@dataclass(frozen=True, slots=True)
class Amended:
    """The text that the principal made from a proposal's, and the hash of what it replaces."""

    data: bytes
    base: str
    how: str


def find(gate: Gate, wanted: int | str) -> Proposal:
    """By id, or the newest pending one for a file or a folder."""
    proposals = gate.store.proposals
    if isinstance(wanted, int):
        found, name = proposals.get(wanted), str(wanted)
    else:
        ids = [number for number, _ in proposals.on(wanted)]
        ids += [
            each.id
            for each in proposals.pending()
            if wanted == each.path or (each.move and wanted == each.move.target)
        ]
        found, name = proposals.get(max(ids, default=0)), f"for {visible(wanted)}"
    if found is None:
        raise BadInput(f"There is no proposal {name}. `wardfs proposals` lists those that wait.")
    return found


def approve(
    gate: Gate,
    writer: Writer,
    number: int,
    digest: str,
    reason: str | None,
    amended: Amended | None = None,
) -> Landed:
    proposals, proposal = gate.store.proposals, pending(gate, number)
    if proposals.digest(number) != digest:
        raise Refused(
            f"Proposal {number} has changed since it was shown. "
            f"Look again with `wardfs proposals {number}`."
        )
    proposed = proposals.edits(number)
    kind = assessment.human_path(gate.policy, proposed)
    if kind is PathKind.HUMAN_REQUIRED and reason is None:
        raise Refused(
            f"Proposal {number} is on the human_required path, so the record needs your "
            f"rationale. Give it with `wardfs approve {number} --reason TEXT`."
        )
    edits = _edits(gate, writer, proposal, proposed, amended)
    change = Change(edits, writer, proposal.move, event="approve", reason=reason, proposal=number)
    tried = assessment.trials(gate, proposed)
    if amended:
        tried = [replace(tried[0], after=amended.data)]
    _must_keep_identity(gate, writer, proposal, tried)
    admitted = None
    if gate.policy.rule(tried[0].path).admission and tried[0].after is not None:
        admitted = attestation.admission(gate, change, tried[0].before or b"", tried[0].after)
    detail = {"approval_path": kind.label} | ({"amended": amended.how} if amended else {})

    def close() -> None:
        _close(gate, writer, proposal, "approved", reason, **detail)
        if admitted:
            gate.store.ledger.append(admitted)

    # `rm -r skills/x` should leave no folder, but `rm memory/*` should leave `memory`.
    prune = proposal.path if "/" in proposal.path and not proposal.move else None
    return land(gate, change, close, prune)


def reject(gate: Gate, writer: Writer, numbers: Iterable[int], reason: str | None) -> None:
    """All of them or none. Within a veto window, that is the veto."""
    with gate.store.db.transaction():
        for number in dict.fromkeys(numbers):
            proposal = pending(gate, number)
            if gate.windows.get(number):
                _close(gate, writer, proposal, "vetoed", reason)
            else:
                kind = assessment.human_path(gate.policy, gate.store.proposals.edits(number))
                _close(gate, writer, proposal, "rejected", reason, approval_path=kind.label)


def has_one_text(proposal: Proposal, proposed: list[Proposed]) -> bool:
    """Only such a proposal can be merged or edited."""
    return len(proposed) == 1 and not proposal.move and proposed[0].hash is not None


def is_stale(gate: Gate, proposed: Proposed) -> bool:
    surface = gate.store.catalog.get(proposed.path)
    return (surface.hash if surface else None) != proposed.base_hash


def pending(gate: Gate, number: int) -> Proposal:
    proposal = find(gate, number)
    if proposal.state != "pending":
        raise Refused(
            f"Proposal {number} is already {proposal.state}. "
            "`wardfs proposals` lists those that wait."
        )
    return proposal


def _close(
    gate: Gate, by: Writer, proposal: Proposal, state: Closed, reason: str | None, **detail: str
) -> None:
    entry = entry_for(Change((), by), "proposal", gate.channel, state, reason)
    gate.holds.close(proposal, state, reason, entry, **detail)


def _edits(
    gate: Gate, by: Writer, proposal: Proposal, proposed: list[Proposed], amended: Amended | None
) -> tuple[Edit, ...]:
    if amended:
        if not has_one_text(proposal, proposed):
            raise BadInput(f"Proposal {proposal.id} has no one text to amend. Approve it as it is.")
        proposed = [proposed[0]._replace(base_hash=bytes.fromhex(amended.base) or None)]
    for each in proposed:
        if refusal := _outdated(gate, proposal, each, has_one_text(proposal, proposed)):
            gate.refuse(by, "approve", refusal)
    if proposal.move:
        return _replanned(gate, proposal, proposal.move, proposed)
    return tuple(edit_of(gate, each, amended) for each in proposed)


def _outdated(gate: Gate, proposal: Proposal, proposed: Proposed, merges: bool) -> Refuse | None:
    path, rule, number = proposed.path, gate.policy.rule(proposed.path), proposal.id
    advice = f"Make the change yourself if you want it, and run `wardfs reject {number}`."
    if not rule.guarded:
        return Refuse(path, "it is no longer guarded", advice)
    if rule.tier is Tier.PROTECTED and not rule.admission:
        return Refuse(path, "it is protected now, and takes no proposals", advice)
    if is_stale(gate, proposed):
        cause = f"it has changed since proposal {number} was made, and that would be lost"
        return Refuse(
            path, cause, f"`wardfs approve {number} --merge` keeps both." if merges else advice
        )
    return None


def _must_keep_identity(gate: Gate, by: Writer, proposal: Proposal, tried: list[Trial]) -> None:
    for found in identity.findings(gate.store, gate.policy, tried):
        if found.status == "failed":
            advice = "Put that right with `wardfs edit` or `approve --edit`, or change ward.toml."
            gate.refuse(by, "approve", Refuse(proposal.path, found.detail, advice))


def edit_of(gate: Gate, proposed: Proposed, amended: Amended | None = None) -> Edit:
    data = amended.data if amended else gate.store.proposals.read(proposed)
    if data is None:
        return Remove(proposed.path)
    if proposed.base_hash is None:
        return Write(proposed.path, data, owned_like_folder(gate, proposed.path, proposed.mode))
    return Write(proposed.path, data, Meta(proposed.mode))


def _replanned(
    gate: Gate, proposal: Proposal, move: Move, proposed: list[Proposed]
) -> tuple[Edit, ...]:
    """A move carries whatever is there now, so that must be just what was shown."""
    edits = moves.edits_of(gate, move)
    if not isinstance(edits, Refuse) and moves.has_room(gate, move):
        now = {e.path: blake3(e.data).digest() if isinstance(e, Write) else None for e in edits}
        if now == {each.path: each.hash for each in proposed}:
            shown = {each.path: each for each in proposed}
            return tuple(_as_shown(edit, shown[edit.path]) for edit in edits)
    raise Refused(
        f"{visible(move.source)} was not moved: it, or {visible(move.target)}, has changed since "
        f"proposal {proposal.id} was made. Run `wardfs reject {proposal.id}`, and move it again."
    )


def _as_shown(edit: Edit, shown: Proposed) -> Edit:
    """The source's mode may have changed since, with no proposal of its own."""
    if not isinstance(edit, Write):
        return edit
    return replace(edit, meta=Meta() if shown.base_hash else replace(edit.meta, mode=shown.mode))
