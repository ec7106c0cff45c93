"""What the probes and the invariants have against a change that its tier would let by."""

from dataclasses import replace

from wardfs.gate.decision import Case, Hold, Refuse
from wardfs.gate.rules import invariants, probes
from wardfs.gate.rules.keep import Kept
from wardfs.gate.rules.probes import Trial
from wardfs.policy import Tier
from wardfs.store.permit import Append, Remove, Write


def tightened(case: Case, answer: Kept | Hold) -> Kept | Hold | Refuse:
    """The answer after probes and invariants. On tier 2 they hold, as a refusal would lose text."""
    is_logged = case.rule.tier is Tier.LOGGED
    runs_probes = isinstance(answer, Kept) and bool(case.rule.probes)
    if not (runs_probes or case.invariants) or (trial := _trial(case)) is None:
        return answer
    failed = invariants.broken_by(case.invariants, trial) if case.invariants else None
    if failed and not is_logged:
        return Refuse(trial.path, failed.detail, "Only the owner can change who you are.")
    if runs_probes and not failed:
        found = probes.run(case.rule.probes, trial)
        failed = next((each for each in found if each.status == "failed"), None)
    if failed is None:
        return answer
    cause = f"it fails the {failed.probe} check: {failed.detail}"
    if isinstance(answer, Hold):
        return replace(answer, cause=cause, is_loss=False)
    return Hold(trial.path, cause, is_memory=case.rule.keep is not None and trial.after is not None)


def _trial(case: Case) -> Trial | None:
    edit, before = case.edit, case.committed() if case.surface else None
    match edit:
        case Write():
            return Trial(edit.path, before, edit.data)
        case Append():
            return Trial(edit.path, before, (before or b"") + edit.data)
        case Remove() if not case.young:
            return Trial(edit.path, before, None)
    return None
