"""Deciding proposals. An approval is one more change through the gate."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from blake3 import blake3

from coven_threads.approval import PathKind
from wardfs.errors import BadInput, Refused
from wardfs.gate import moves
from wardfs.gate.change import Change, Order, Writer
from wardfs.gate.decision import Refuse
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.gate.proposals import approval_paths, veto_windows
from wardfs.gate.rules import invariants
from wardfs.gate.rules.probes import Finding
from wardfs.gate.standing import Scope
from wardfs.messages import replies, requests
from wardfs.messages.standing import no_standing
from wardfs.operations.call import Call, Done, changed
from wardfs.operations.editing import land, owned_like_folder
from wardfs.operations.review import admission, amending, carrying, leftovers, standing
from wardfs.operations.review.amending import Landing
from wardfs.policy import Policy, Tier
from wardfs.store.modes import LINK_MODE
from wardfs.store.permit import Edit, Meta, Move, Remove, Write
from wardfs.store.proposals import Closed, Proposal, Proposed
from wardfs.store.store import Store
from wardfs.store.windows import JOURNAL
from wardfs.text import argument, visible

_NO_BYTES = blake3().digest()


def find(store: Store, wanted: int | str) -> Proposal:
    """Find a proposal by its id, or the newest pending one for a file or a folder."""
    proposals = store.proposals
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


def approve(call: Call, command: requests.Approve) -> Done:
    """Apply the proposal as it is."""
    store, gate, writer = call.store, call.gate, call.writer
    proposal, proposed = _as_signed(store, gate.policy, command)
    scope = _scope(store, gate.policy, proposal) if command.always else None
    edits = _edits(store, gate, writer, proposal, proposed)
    return changed(store, _apply(call, proposal, edits, command.reason, scope))


def amend(call: Call, command: requests.Amend) -> Done:
    """Apply a merged or edited text in place of the proposal's."""
    store, gate, writer = call.store, call.gate, call.writer
    proposal, _ = _as_signed(store, gate.policy, command)
    proposed = one_text(store, proposal)
    scope = _scope(store, gate.policy, proposal) if command.always else None
    refusal = _untouchable(store, gate.policy, proposal, proposed)
    if isinstance(
        landing := refusal or amending.landing(store, gate.policy, proposed, command), Refuse
    ):
        gate.refuse(writer, "approve", landing)
    edit = _write(store, proposed, landing.data, is_new=not command.base)
    landed = _apply(call, proposal, (edit,), command.reason, scope, (command.how, landing))
    landed.warnings += tuple(landing.warnings())
    said = {"checks": checks(landing.findings), "carried": landing.carried}
    return Done(replies.Amended(**changed(store, landed).result.model_dump() | said), landed)


def _as_signed(
    store: Store, policy: Policy, command: requests.Approve | requests.Amend
) -> tuple[Proposal, list[Proposed]]:
    number, reason = command.id, command.reason
    proposal = approvable(store, number)
    must_be_as_shown(store, number, command.digest)
    proposed = store.proposals.edits(number)
    if approval_paths.human_path(policy, proposed) is PathKind.HUMAN_REQUIRED and reason is None:
        raise Refused(
            f"Proposal {number} is on the human_required path, so the record needs your "
            "rationale. Add `--reason TEXT` to give it."
        )
    return proposal, proposed


def must_be_as_shown(store: Store, number: int, digest: str) -> None:
    if store.proposals.digest(number) != digest:
        raise Refused(
            f"Proposal {number} has changed since it was shown. "
            f"Look again with `wardfs proposals {number}`."
        )


def _scope(store: Store, policy: Policy, proposal: Proposal) -> Scope:
    if isinstance(scope := standing.scope_of(store, policy, proposal), str):
        raise BadInput(no_standing(proposal.id, scope))
    return scope


def _apply(
    call: Call,
    proposal: Proposal,
    edits: tuple[Edit, ...],
    reason: str | None,
    scope: Scope | None,
    amended: tuple[str, Landing] | None = None,
) -> Landed:
    store, gate, writer = call.store, call.gate, call.writer
    proposed = store.proposals.edits(proposal.id)
    change = Change(edits, writer, Order("approve", reason, proposal.id), proposal.move)
    tried = approval_paths.trials(store, proposed)
    detail, carried = {"approval_path": approval_paths.human_path(gate.policy, proposed).label}, 0
    advice = "Put that right with `wardfs edit` or `approve --edit`, or change ward.toml."
    if amended:
        how, landing = amended
        tried = [replace(tried[0], after=landing.data)]
        detail["amended"], carried = how, landing.carried
        if how != "merged":
            advice = "Put that right in the file that says so, or change ward.toml."
    for found in invariants.findings(store.trusted_text_of, gate.policy, tried):
        if found.status == "failed":
            gate.refuse(writer, "approve", Refuse(proposal.path, found.detail, advice))
    admitted = None
    if gate.policy.rule(tried[0].path).admission and tried[0].after is not None:
        admitted = admission.admission(store, gate, change, tried[0].before or b"", tried[0].after)

    def close() -> None:
        _close(gate, writer, proposal, "approved", reason, detail, carried)
        if admitted:
            store.ledger.append(admitted)
        if scope:
            gate.standing.grant(writer, proposal.id, scope)

    # `rm -r skills/x` should leave no folder, but `rm memory/*` should leave `memory`.
    prune = proposal.path if "/" in proposal.path and not proposal.move else None
    deleted = [edit.path for edit in edits if isinstance(edit, Remove)]
    moved = {path: proposal.targets[path] for path in deleted if path in proposal.targets}
    with carrying.copied(store, gate.policy, proposal.id, moved):
        landed = land(store, gate, change, close, prune)
    landed.created += moved.values()
    return leftovers.clear(store, gate, deleted, landed)


def reject(call: Call, command: requests.Reject) -> Done:
    """Turn proposals down, all or none. Within a veto window, that is the veto."""
    store, gate, writer, reason = call.store, call.gate, call.writer, command.reason
    vetoed, unmade = set(), list[str]()
    with store.db.transaction():
        for number in dict.fromkeys([command.id, *command.also]):
            proposal = pending(store, number)
            edits, window = store.proposals.edits(number), store.windows.get(number)
            unmade += (edit.path for edit in edits if edit.base_hash is None)
            if window and window.label != JOURNAL:
                _close(gate, writer, proposal, "vetoed", reason, {})
                vetoed.add(proposal.path)
            else:
                kind = approval_paths.human_path(gate.policy, edits)
                _close(gate, writer, proposal, "rejected", reason, {"approval_path": kind.label})
        for path in sorted(vetoed):
            veto_windows.follow_veto(store, path)
    return Done(replies.Outcome(), leftovers.clear(store, gate, unmade, Landed()))


def has_one_text(proposal: Proposal, proposed: list[Proposed]) -> bool:
    """Does it write just one file? Only such a proposal can be merged or edited."""
    is_text = proposed[0].hash is not None and proposed[0].mode != LINK_MODE
    return len(proposed) == 1 and not proposal.move and is_text


def one_text(store: Store, proposal: Proposal) -> Proposed:
    proposed = store.proposals.edits(proposal.id)
    if not has_one_text(proposal, proposed):
        texts = [each.path for each in proposed if each.hash and each.mode != LINK_MODE]
        if texts and not proposal.move:
            raise BadInput(
                f"Proposal {proposal.id} changes {len(proposed):,} files. To merge or edit one, "
                f"name it, as in `wardfs approve {argument(texts[0])} --edit`."
            )
        raise BadInput(
            f"Proposal {proposal.id} moves or deletes files, or makes a symlink, so it has no text "
            "to merge or edit. Approve it as it is, or reject it."
        )
    return proposed[0]


def is_stale(store: Store, proposal: Proposal, proposed: Proposed) -> bool:
    """Has the file changed since, in a way that approving the proposal would undo?"""
    surface = store.catalog.get(proposed.path)
    now, then = surface.hash if surface else None, proposed.base_hash
    if now == then or (proposed.hash and {now, then} == {None, _NO_BYTES}):
        return False  # a sandbox's placeholder comes and goes
    if proposal.state != "merged" or not surface or surface.version - 1 != proposed.base_version:
        return True
    return store.ledger.newest(None, surface.seq + 1, 1)[0].get("proposal") != proposal.id


def approvable(store: Store, number: int) -> Proposal:
    """A proposal that waits, or a journal's that was merged: its original can still be chosen."""
    proposal = find(store, number)
    return proposal if proposal.state == "merged" else pending(store, number)


def pending(store: Store, number: int) -> Proposal:
    proposal = find(store, number)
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
    entry = by.entry("proposal", state, reason, gate.channel)
    if carried:
        entry = replace(entry, detail={**entry.detail, "carried": carried})
    gate.holds.close(proposal, state, reason, entry, **detail)


def _edits(
    store: Store, gate: Gate, by: Writer, proposal: Proposal, proposed: list[Proposed]
) -> tuple[Edit, ...]:
    for each in proposed:
        refusal = _untouchable(store, gate.policy, proposal, each)
        if refusal := refusal or _outdated(store, proposal, each, has_one_text(proposal, proposed)):
            gate.refuse(by, "approve", refusal)
    if proposal.move:
        return _replanned(store, gate, proposal, proposal.move, proposed)
    edits = (edit_of(store, each) for each in proposed)
    return tuple(
        Remove(e.path, proposal.targets.get(e.path)) if isinstance(e, Remove) else e for e in edits
    )


def _untouchable(store: Store, policy: Policy, proposal: Proposal, edit: Proposed) -> Refuse | None:
    path = edit.path
    rule = policy.rule(path, is_link=edit.mode == LINK_MODE or store.catalog.is_link(path))
    if not rule.guarded:
        return Refuse(path, "it is no longer guarded", _by_hand(proposal))
    if rule.tier is Tier.PROTECTED and not rule.admission:
        return Refuse(path, "it is protected now, and takes no proposals", _by_hand(proposal))
    return None


def _outdated(store: Store, proposal: Proposal, proposed: Proposed, merges: bool) -> Refuse | None:
    if not is_stale(store, proposal, proposed):
        return None
    cause = f"it has changed since proposal {proposal.id} was made, and that would be lost"
    merge = f"`wardfs approve {proposal.id} --merge` keeps both."
    if proposal.state == "merged":
        advice = f"`wardfs approve {proposal.id} --edit` starts from its text and what came after."
        return Refuse(proposed.path, cause, advice)
    if proposal.files > 1 and not proposal.move:
        name = argument(proposed.path)
        advice = f"`wardfs approve {proposal.id} --leave-out {name}` applies the other files."
        both = f" `wardfs approve {name} --merge` keeps both texts." if proposed.hash else ""
        return Refuse(proposed.path, cause, advice + both)
    return Refuse(proposed.path, cause, merge if merges else _by_hand(proposal))


def _by_hand(proposal: Proposal) -> str:
    return f"Make the change yourself if you want it, and run `wardfs reject {proposal.id}`."


def edit_of(store: Store, proposed: Proposed) -> Edit:
    if (data := store.proposals.read(proposed)) is None:
        return Remove(proposed.path)
    return _write(store, proposed, data, is_new=not store.catalog.get(proposed.path))


def _write(store: Store, proposed: Proposed, data: bytes, *, is_new: bool) -> Write:
    path, mode = proposed.path, proposed.mode
    return Write(path, data, owned_like_folder(store, path, mode) if is_new else Meta(mode))


def _replanned(
    store: Store, gate: Gate, proposal: Proposal, move: Move, proposed: list[Proposed]
) -> tuple[Edit, ...]:
    """The edits of a move. It carries whatever is there now, which must be what was shown."""
    edits = moves.edits_of(store, gate.policy, move)
    if not isinstance(edits, Refuse) and moves.has_room(store, move):
        now = {e.path: blake3(e.data).digest() if isinstance(e, Write) else None for e in edits}
        links = {edit.path for edit in edits if isinstance(edit, Write) and edit.is_link}
        has_its_links = links == {each.path for each in proposed if each.mode == LINK_MODE}
        if has_its_links and now == {each.path: each.hash for each in proposed}:
            shown = {each.path: each for each in proposed}
            return tuple(_as_shown(edit, shown[edit.path]) for edit in edits)
    raise Refused(
        f"{visible(move.source)} was not moved: it, or {visible(move.target)}, has changed since "
        f"proposal {proposal.id} was made. Run `wardfs reject {proposal.id}`, and move it again."
    )


def _as_shown(edit: Edit, shown: Proposed) -> Edit:
    """The edit with the mode that was shown: its source's may have changed unproposed."""
    if not isinstance(edit, Write):
        return edit
    meta = Meta() if shown.base_hash else edit.meta
    return replace(edit, meta=replace(meta, mode=shown.mode))


def checks(findings: list[Finding]) -> list[replies.Check]:
    return [replies.Check(**asdict(each)) for each in findings]
