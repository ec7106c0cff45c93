"""What the screens, and what its session has read, have against a change."""

from dataclasses import replace

from wardfs.gate.authority import Lease, Promotion
from wardfs.gate.change import Change
from wardfs.gate.decision import Case, Hold
from wardfs.gate.rules import screens, words
from wardfs.gate.rules.keep import Kept
from wardfs.gate.rules.screens import Changed
from wardfs.store.permit import Append, Write
from wardfs.text import after_reading

FLAGS = "flags"  # the key, in an event's detail, of the kinds that were found


def tightened(case: Case, change: Change, answer: Kept | Hold) -> Kept | Hold:
    """The answer with its flags. It becomes a hold if a screen or `after_outside` says so."""
    if (changed := _changed(case)) is None:
        return answer
    flags, is_owner = tuple(screens.run(changed)), change.writer.is_principal
    if isinstance(answer, Kept) and flags:
        answer = answer._replace(flags=flags)
    # A lease or a standing approval lets more land, and so is screened whatever the rule says.
    is_screened = case.rule.screen or case.standing or isinstance(change.authority, Lease)
    failed = next((flag for flag in flags if flag.holds), None) if is_screened else None
    if failed and not is_owner:
        advice = "Check the text, and save it again without that."
        answer = case.hold(f"this change {failed.cause}", advice)
    elif _adds_after_outside(case, change, changed):
        cause = f"it was {after_reading(change.writer.sources)}, and such additions are reviewed"
        if isinstance(answer, Kept):
            answer = replace(
                case.hold(cause, "There is no need to try again."), is_an_addition=True
            )
        else:
            answer = replace(answer, is_loss=False)  # or a journal would take its new lines
    return replace(answer, flags=flags) if isinstance(answer, Hold) and flags else answer


def _changed(case: Case) -> Changed | None:
    edit = case.edit
    if isinstance(edit, Append):
        return Changed.by_append(edit.path, case.committed(), edit.data, case.rule.cap)
    if isinstance(edit, Write) and not case.is_a_rename:
        return Changed.by_write(edit.path, case.committed(), edit.data, case.rule.cap)
    return None


def _adds_after_outside(case: Case, change: Change, changed: Changed) -> bool:
    if not (case.rule.after_outside and change.writer.sources):
        return False
    is_allowed = isinstance(change.authority, Lease | Promotion)
    return not is_allowed and bool(words.lost(changed.come, changed.gone))
