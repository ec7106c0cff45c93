"""Deciding proposals. An approval is one more change through the gate."""

from dataclasses import replace

from blake3 import blake3

from wardfs.errors import BadInput, Refused
from wardfs.gate import moves
from wardfs.gate.change import Change, Writer
from wardfs.gate.decide import entry_for
from wardfs.gate.decision import Refuse
from wardfs.gate.gate import Gate
from wardfs.gate.principal import Landed, land, owned_like_folder
from wardfs.policy import Tier
from wardfs.store.permit import Edit, Meta, Move, Remove, Write
from wardfs.store.proposals import Closed, Proposal, Proposed
from wardfs.text import argument, visible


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


def approve(gate: Gate, writer: Writer, number: int, digest: str, reason: str | None) -> Landed:
    proposals, proposal = gate.store.proposals, _pending(gate, number)
    if proposals.digest(number) != digest:
        raise Refused(
            f"Proposal {number} has changed since it was shown. "
            f"Look again with `wardfs proposals {number}`."
        )
    proposed = proposals.edits(number)
    for each in proposed:
        if refusal := _outdated(gate, proposal, each):
            gate.refuse(writer, "approve", refusal)
    if proposal.move:
        edits = _replanned(gate, proposal, proposal.move, proposed)
    else:
        edits = tuple(_edit(gate, each) for each in proposed)
    change = Change(edits, writer, proposal.move, event="approve", reason=reason, proposal=number)
    # `rm -r skills/x` should leave no folder, but `rm memory/*` should leave `memory`.
    prune = proposal.path if "/" in proposal.path and not proposal.move else None
    return land(gate, change, lambda: _close(gate, writer, proposal, "approved", reason), prune)


def reject(gate: Gate, writer: Writer, number: int, reason: str | None) -> None:
    _close(gate, writer, _pending(gate, number), "rejected", reason)


def is_stale(gate: Gate, proposed: Proposed) -> bool:
    surface = gate.store.catalog.get(proposed.path)
    return (surface.hash if surface else None) != proposed.base_hash


def _pending(gate: Gate, number: int) -> Proposal:
    proposal = find(gate, number)
    if proposal.state != "pending":
        raise Refused(
            f"Proposal {number} is already {proposal.state}. "
            "`wardfs proposals` lists those that wait."
        )
    return proposal


def _close(gate: Gate, by: Writer, proposal: Proposal, state: Closed, reason: str | None) -> None:
    entry = entry_for(Change((), by), "proposal", gate.channel, state, reason)
    gate.holds.close(proposal, state, reason, entry)


def _outdated(gate: Gate, proposal: Proposal, proposed: Proposed) -> Refuse | None:
    path, rule = proposed.path, gate.policy.rule(proposed.path)
    if is_stale(gate, proposed):
        cause = f"it has changed since proposal {proposal.id} was made, and that would be lost"
    elif not rule.guarded:
        cause = "it is no longer guarded"
    elif rule.tier is Tier.PROTECTED and not rule.admission:
        cause = "it is protected now, and takes no proposals"
    else:
        return None
    advice = (
        f"See the text with `wardfs proposals {proposal.id}`, take what you want from it with "
        f"`wardfs edit {argument(path)}`, then `wardfs reject {proposal.id}`."
    )
    return Refuse(path, cause, advice)


def _edit(gate: Gate, proposed: Proposed) -> Edit:
    data = gate.store.proposals.read(proposed)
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
