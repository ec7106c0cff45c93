"""Deciding proposals. An approval is one more change through the gate."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from blake3 import blake3

from coven_threads.approval import PathKind
from wardfs.errors import BadInput, Refused
from wardfs.gate import admission, moves
from wardfs.gate.change import Change, Writer
from wardfs.gate.decision import Refuse
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.gate.proposals import approval_paths, veto_windows
from wardfs.gate.rules import invariants
from wardfs.gate.rules.decide import entry_for
from wardfs.operations import amending
from wardfs.operations.amending import Amended, Landing
from wardfs.operations.editing import land, owned_like_folder
from wardfs.policy import Tier
from wardfs.store.permit import Edit, Meta, Move, Remove, Write
from wardfs.store.proposals import Closed, Proposal, Proposed
from wardfs.text import visible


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
    """Applies the proposal as it is."""
    proposal, proposed = _as_signed(gate, number, digest, reason)
    return _apply(gate, writer, proposal, _edits(gate, writer, proposal, proposed), reason)


def amend(
    gate: Gate, writer: Writer, number: int, digest: str, reason: str | None, amended: Amended
) -> tuple[Landed, Landing]:
    """Applies a merged or edited text in place of the proposal's."""
    proposal, _ = _as_signed(gate, number, digest, reason)
    proposed = one_text(gate, proposal)
    landing = _untouchable(gate, proposal, proposed.path) or amending.landing(
        gate, number, proposed, amended
    )
    if isinstance(landing, Refuse):
        gate.refuse(writer, "approve", landing)
    edit = _write(gate, proposed, landing.data, is_new=not amended.base)
    landed = _apply(gate, writer, proposal, (edit,), reason, (amended.how, landing))
    landed.warnings += tuple(landing.warnings())
    return landed, landing


def _as_signed(
    gate: Gate, number: int, digest: str, reason: str | None
) -> tuple[Proposal, list[Proposed]]:
    proposals, proposal = gate.store.proposals, pending(gate, number)
    if proposals.digest(number) != digest:
        raise Refused(
            f"Proposal {number} has changed since it was shown. "
            f"Look again with `wardfs proposals {number}`."
        )
    proposed = proposals.edits(number)
    if (
        approval_paths.human_path(gate.policy, proposed) is PathKind.HUMAN_REQUIRED
        and reason is None
    ):
        raise Refused(
            f"Proposal {number} is on the human_required path, so the record needs your "
            "rationale. Add `--reason TEXT` to give it."
        )
    return proposal, proposed


def _apply(
    gate: Gate,
    writer: Writer,
    proposal: Proposal,
    edits: tuple[Edit, ...],
    reason: str | None,
    amended: tuple[str, Landing] | None = None,
) -> Landed:
    proposed = gate.store.proposals.edits(proposal.id)
    change = Change(
        edits, writer, proposal.move, event="approve", reason=reason, proposal=proposal.id
    )
    tried = approval_paths.trials(gate, proposed)
    detail, carried = {"approval_path": approval_paths.human_path(gate.policy, proposed).label}, 0
    advice = "Put that right with `wardfs edit` or `approve --edit`, or change ward.toml."
    if amended:
        how, landing = amended
        tried = [replace(tried[0], after=landing.data)]
        detail["amended"], carried = how, landing.carried
        if how != "merged":
            advice = "Put that right in the file that says so, or change ward.toml."
    for found in invariants.findings(gate.store, gate.policy, tried):
        if found.status == "failed":
            gate.refuse(writer, "approve", Refuse(proposal.path, found.detail, advice))
    admitted = None
    if gate.policy.rule(tried[0].path).admission and tried[0].after is not None:
        admitted = admission.admission(gate, change, tried[0].before or b"", tried[0].after)

    def close() -> None:
        _close(gate, writer, proposal, "approved", reason, detail, carried)
        if admitted:
            gate.store.ledger.append(admitted)

    # `rm -r skills/x` should leave no folder, but `rm memory/*` should leave `memory`.
    prune = proposal.path if "/" in proposal.path and not proposal.move else None
    return land(gate, change, close, prune)


def reject(gate: Gate, writer: Writer, numbers: Iterable[int], reason: str | None) -> None:
    """All of them or none. Within a veto window, that is the veto."""
    vetoed = set()
    with gate.store.db.transaction():
        for number in dict.fromkeys(numbers):
            proposal = pending(gate, number)
            if gate.windows.get(number):
                _close(gate, writer, proposal, "vetoed", reason, {})
                vetoed.add(proposal.path)
            else:
                kind = approval_paths.human_path(gate.policy, gate.store.proposals.edits(number))
                _close(gate, writer, proposal, "rejected", reason, {"approval_path": kind.label})
        for path in sorted(vetoed):
            veto_windows.follow_veto(gate, path)


def has_one_text(proposal: Proposal, proposed: list[Proposed]) -> bool:
    """Only such a proposal can be merged or edited."""
    return len(proposed) == 1 and not proposal.move and proposed[0].hash is not None


def one_text(gate: Gate, proposal: Proposal) -> Proposed:
    proposed = gate.store.proposals.edits(proposal.id)
    if not has_one_text(proposal, proposed):
        raise BadInput(
            f"Proposal {proposal.id} moves or deletes files, so it has no text to merge or edit. "
            "Approve it as it is, or reject it."
        )
    return proposed[0]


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
    gate: Gate,
    by: Writer,
    proposal: Proposal,
    state: Closed,
    reason: str | None,
    detail: Mapping[str, str],
    carried: int = 0,
) -> None:
    entry = entry_for(Change((), by), "proposal", gate.channel, state, reason)
    if carried:
        entry = replace(entry, detail={**entry.detail, "carried": carried})
    gate.holds.close(proposal, state, reason, entry, **detail)


def _edits(
    gate: Gate, by: Writer, proposal: Proposal, proposed: list[Proposed]
) -> tuple[Edit, ...]:
    for each in proposed:
        refusal = _untouchable(gate, proposal, each.path)
        if refusal := refusal or _outdated(gate, proposal, each, has_one_text(proposal, proposed)):
            gate.refuse(by, "approve", refusal)
    if proposal.move:
        return _replanned(gate, proposal, proposal.move, proposed)
    return tuple(edit_of(gate, each) for each in proposed)


def _untouchable(gate: Gate, proposal: Proposal, path: str) -> Refuse | None:
    rule = gate.policy.rule(path)
    if not rule.guarded:
        return Refuse(path, "it is no longer guarded", _by_hand(proposal))
    if rule.tier is Tier.PROTECTED and not rule.admission:
        return Refuse(path, "it is protected now, and takes no proposals", _by_hand(proposal))
    return None


def _outdated(gate: Gate, proposal: Proposal, proposed: Proposed, merges: bool) -> Refuse | None:
    if not is_stale(gate, proposed):
        return None
    cause = f"it has changed since proposal {proposal.id} was made, and that would be lost"
    merge = f"`wardfs approve {proposal.id} --merge` keeps both."
    return Refuse(proposed.path, cause, merge if merges else _by_hand(proposal))


def _by_hand(proposal: Proposal) -> str:
    return f"Make the change yourself if you want it, and run `wardfs reject {proposal.id}`."


def edit_of(gate: Gate, proposed: Proposed) -> Edit:
    if (data := gate.store.proposals.read(proposed)) is None:
        return Remove(proposed.path)
    return _write(gate, proposed, data, is_new=proposed.base_hash is None)


def _write(gate: Gate, proposed: Proposed, data: bytes, *, is_new: bool) -> Write:
    path, mode = proposed.path, proposed.mode
    return Write(path, data, owned_like_folder(gate, path, mode) if is_new else Meta(mode))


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
