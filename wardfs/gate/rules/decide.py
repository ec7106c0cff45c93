"""From a change to a decision, with no I/O of its own. No permit is made anywhere else."""

import stat
from collections.abc import Mapping, Sequence
from dataclasses import replace

from coven_threads import Channel
from wardfs.gate.authority import Lease
from wardfs.gate.change import Change
from wardfs.gate.decision import Case, Hold, Refuse
from wardfs.gate.rules import tiers
from wardfs.gate.rules.keep import Kept
from wardfs.gate.rules.screening import FLAGS
from wardfs.policy import Limits, Tier
from wardfs.store.modes import LINK_MODE
from wardfs.store.permit import ANY_EDIT, Edit, Meta, Permit, Remove, Restat, Write


def decide(
    change: Change, cases: Sequence[Case], channel: Channel, limits: Limits
) -> Permit | Hold | Refuse:
    """Judge each edit. A change is all or nothing, so the strictest answer stands."""
    if _renames_same_bytes(change, cases):
        change, cases = replace(change, move=None), cases[:-1]
    answers = [tiers.judge(case, change, channel, limits) for case in cases]
    for answer in answers:
        if isinstance(answer, Refuse):
            return answer
    if holds := [answer for answer in answers if isinstance(answer, Hold)]:
        return _proposal(change, cases, holds)
    principal = change.writer.is_principal
    edits, move = tuple(case.edit if principal else _tamed(case) for case in cases), change.move
    if len(cases) == 1 and _changes_no_byte(change, cases[0]):
        edits, move = _mode_alone(cases[0], edits[0]), None
    kept = {
        case.edit.path: x for case, x in zip(cases, answers, strict=True) if isinstance(x, Kept)
    }
    return Permit(
        edits,
        change.entry(change.order or ANY_EDIT, "permitted", channel),
        move,
        peaks={path: answer.peak for path, answer in kept.items() if answer.peak is not None},
        details={path: _detail(answer) for path, answer in kept.items()},
        flagged={path: [flag.cause for flag in x.flags] for path, x in kept.items() if x.flags},
        resets_baseline=principal or isinstance(change.authority, Lease),
        mends=change.mends,
        new_threads=change.order == "reweave",
    )


def _detail(answer: Kept) -> Mapping[str, object]:
    kinds = [flag.kind for flag in answer.flags]
    return {**answer.detail, FLAGS: kinds} if kinds else answer.detail


def _renames_same_bytes(change: Change, cases: Sequence[Case]) -> bool:
    """Is a temp file renamed over a protected one that has its bytes? Then it only goes away."""
    if not (cases and change.move and cases[-1].rule.tier is Tier.PROTECTED):
        return False
    *sources, target = cases
    if not target.allows_same_bytes or target.trouble or not _changes_no_byte(change, target):
        return False
    return all(_is_disposable(change, source) for source in sources)


def _proposal(change: Change, cases: Sequence[Case], holds: list[Hold]) -> Hold:
    """The hold of a whole change, less the temp file that it came by: its tool deletes that."""
    if len(cases) == 2 and isinstance(cases[1].edit, Write) and _is_disposable(change, cases[0]):
        cases = cases[1:]
    edits = tuple(map(_tamed, cases))
    moves = change.move and not change.move.exchange and isinstance(edits[0], Remove)
    return replace(
        holds[0],
        is_memory=any(held.is_memory for held in holds),
        edits=edits,
        move=change.move if moves else None,
    )


def _is_disposable(change: Change, case: Case) -> bool:
    if not (isinstance(case.edit, Remove) and change.move and change.move.source == case.edit.path):
        return False
    return case.rule.tier is Tier.LOGGED and (case.young or case.rule.keep is None)


def _tamed(case: Case) -> Edit:
    """The edit less what no familiar may set: set-id bits, and a reviewed file's metadata."""
    edit = case.edit
    if not isinstance(edit, Write | Restat) or edit.meta.mode == LINK_MODE:
        return edit
    if isinstance(edit, Write) and case.surface and (case.rule.tier < Tier.LOGGED or case.trouble):
        return replace(edit, meta=Meta())
    if edit.meta.mode is None:
        return edit
    return replace(edit, meta=replace(edit.meta, mode=edit.meta.mode & 0o777 | stat.S_IRUSR))


def _changes_no_byte(change: Change, case: Case) -> bool:
    move = change.move
    is_a_save = move is None or (move.target == case.edit.path and not move.exchange)
    return is_a_save and not change.mends and tiers.is_identical(case)


def _mode_alone(case: Case, edit: Edit) -> tuple[Edit, ...]:
    assert isinstance(edit, Write)
    assert case.surface
    if edit.meta.mode in (None, case.surface.mode):
        return ()
    return (Restat(edit.path, Meta(edit.meta.mode)),)
