"""The verdict on a change to a logged file: it lands, unless it loses what must be kept."""

from collections.abc import Callable

from coven_threads import Channel
from wardfs.gate.decision import Case, Hold
from wardfs.gate.rules import keep, rotation, words
from wardfs.gate.rules.keep import Kept, Sides, TooMuch
from wardfs.gate.rules.moved_lines import ARCHIVED_IN, Credit
from wardfs.store.permit import Append, Remove, Write
from wardfs.text import visible

INSTEAD_OF_REMOVING = (
    "To change a file, save over it. If a tool deletes files only to write them anew, have the "
    "owner run it as `wardfs apply -- COMMAND`."
)


def judge(case: Case, channel: Channel) -> Kept | Hold:
    edit, share = case.edit, case.rule.keep
    forced = channel is Channel.FORCED
    if not case.surface or (share is None and not forced):
        return Kept()
    if isinstance(edit, Append):
        return _growth(case)
    if isinstance(edit, Remove):
        return _with_credit(case, lambda sides: _removal(case, edit, sides))
    assert isinstance(edit, Write)
    if forced or share is None:
        return _with_credit(case, lambda sides: _in_a_compaction(case, edit, sides))
    return _with_credit(case, lambda sides: _save(case, edit, share, sides))


def _with_credit(case: Case, judged: Callable[[Sides], Kept | Hold]) -> Kept | Hold:
    """Judge plainly, and only if that holds the change, look for moved and doubled lines."""
    answer = judged(keep.as_they_are)
    if isinstance(answer, Kept) or case.copies is None:
        return answer
    answer = judged(credit := Credit(case.copies))
    if isinstance(answer, Kept) and credit.notes:
        return answer._replace(detail={ARCHIVED_IN: sorted(credit.notes)})
    return answer


def _save(case: Case, edit: Write, share: float, sides: Sides) -> Kept | Hold:
    measure = rotation.measure if case.rule.rotate else keep.measure
    outcome = measure(case.committed(), edit.data, share, case.seen, case.baselines, sides)
    if not isinstance(outcome, TooMuch):
        return _growth(case) if outcome.peak is None else outcome
    advice = outcome.advice + (_how_to_shrink(case) if outcome.is_a_shrink else "")
    return case.hold(outcome.cause, advice, is_loss=True)


def _how_to_shrink(case: Case) -> str:
    if (archive := case.archive()) is None:
        return ""
    return (
        " To shorten it without asking the owner, archive the lines first: append them, "
        f"unchanged, to another note such as {visible(archive)}, and then save this file without "
        "them. The `archive` tool of wardfs does both steps."
    )


def _in_a_compaction(case: Case, edit: Write, sides: Sides) -> Kept | Hold:
    if words.lost(*sides(case.committed(), edit.data)):
        cause = "no word may be dropped during a compaction"
        return case.hold(cause, "Append to it.", is_loss=True)
    return _growth(case)


def _growth(case: Case) -> Kept:
    """Let a kept file grow, and note it as it was if erosion is to be measured against that."""
    return Kept(words.weight(case.committed()) if case.is_established() else None)


def _removal(case: Case, edit: Remove, sides: Sides) -> Kept | Hold:
    """Judge the deletion or move of a kept file, or of any logged one during a compaction."""
    how = "deleting it"
    if edit.moved_to and case.moves_to:
        if case.rule.keep is None and case.moves_to.guarded:
            return Kept()
        how = "moving it to a name that is not kept"
        if case.moves_to.keep is not None:
            if not (out_of_sight := keep.hides(edit.path, edit.moved_to)):
                return Kept()
            how = f"moving it to {out_of_sight}"
    if case.young:
        return Kept()
    advice = INSTEAD_OF_REMOVING if case.deletes else ""
    count = words.amount(case.committed()).words
    if count and (sides is keep.as_they_are or words.lost(*sides(case.committed(), b""))):
        all_of_it = f"all {count:,} of its words" if count > 1 else "its one word"
        return case.hold(f"{how} would drop {all_of_it}", advice)
    if any(words.lost(*sides(read(), b"")) for read in case.baselines()):
        what = "it lost words" if count else "it was emptied"
        return case.hold(f"{what} in the last 24 hours, and {how} would end it", advice)
    return Kept()
