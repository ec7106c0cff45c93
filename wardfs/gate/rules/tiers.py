"""The verdict on one edit: the core's answer and the tier's rule, whichever is stricter."""

import re
import stat

import coven_threads as core
from coven_threads import Channel
from wardfs.errors import OverLimit, ReadOnly
from wardfs.gate.authority import Promotion
from wardfs.gate.change import Change, Conflicted, Proposing, Unfinished
from wardfs.gate.decision import Case, Hold, Refuse
from wardfs.gate.rules import checks, keep, words
from wardfs.gate.rules.keep import Kept, TooMuch
from wardfs.policy import Limits, Tier
from wardfs.store.permit import Append, Remove, Restat, Write
from wardfs.text import argument, size

Answer = Kept | Hold | Refuse

_BYTECODE = re.compile(r"/__pycache__/[^/]+\.pyc\Z")
_INSTEAD_OF_REMOVING = (
    "To change a file, save over it. If a tool deletes files only to write them anew, as git "
    "does, have the owner run it as `wardfs apply -- COMMAND`."
)


def judge(case: Case, change: Change, channel: Channel, limits: Limits) -> Answer:
    edit, rule = case.edit, case.rule
    if not isinstance(channel, Channel):
        return Refuse(edit.path, "it came on an unknown channel", "Tell the owner.")
    if change.writer.is_principal:
        refusal = None if change.mends else _by_core(case) or _while_frayed(case)
        return refusal or _too_large(case, limits) or Kept()
    # The core goes by name, and the principal's name has a thread to every surface.
    if rule.writers is not None and change.writer.name not in rule.writers:
        return _by_core(case) or _not_a_writer(edit.path)
    if refusal := at_open(case) or _too_large(case, limits):
        return refusal
    if is_identical(case) and not isinstance(change.making, Conflicted):
        return Kept()
    if isinstance(answer := _by_tier(case, change, channel), Refuse):
        return answer
    return checks.tightened(case, _by_making(case, change) or answer)


def _by_making(case: Case, change: Change) -> Hold | None:
    """Holds a text that its writer cannot have meant, whatever its tier would say."""
    match change.making, case.edit:
        case Conflicted(cause), _:
            return _hold(case, cause, "Read the file again, and make your change anew.")
        case Unfinished(cause), Write(data=data) if words.lost(case.committed(), data):
            return _hold(case, f"{cause}, so its text may be cut short", "Save it again.")
    return None


def _by_tier(case: Case, change: Change, channel: Channel) -> Answer:
    edit, rule = case.edit, case.rule
    if rule.tier is Tier.PROTECTED:
        return _admission(case)
    if isinstance(edit, Restat):
        return _metadata(case, edit)
    if isinstance(case.verdict, core.DegradeToProposal):
        advice = f"The owner must run `wardfs repair {argument(edit.path)}`."
        return _hold(case, str(case.trouble), advice)
    if isinstance(change.intent, Proposing):
        return _hold(case, f"its writer proposes it, saying: {change.intent.reason}")
    if rule.tier is Tier.REVIEWED and not isinstance(change.authority, Promotion):
        advice = _INSTEAD_OF_REMOVING if _deletes(case) else "There is no need to try again."
        return _hold(case, "the owner reviews every change to it", advice)
    if change.save and change.save.append_held:
        return _hold(case, "an earlier line from the same writer is held")
    return _logged(case, channel)


def at_open(case: Case) -> Refuse | None:
    """The refusal, if any, that can be given before a byte is written."""
    if refusal := _by_core(case):
        return refusal
    if case.rule.tier is Tier.PROTECTED and (case.trouble or not case.rule.admission):
        return _protected(case)
    # Free, it would run in place of its reviewed source. Held, it would ask for a blind approval.
    is_bytecode = isinstance(case.edit, Write) and _BYTECODE.search(case.edit.path)
    if case.rule.tier is Tier.REVIEWED and is_bytecode:
        return Refuse(case.edit.path, "bytecode cannot be reviewed", "Python works without it.")
    return None


def is_identical(case: Case) -> bool:
    edit, surface = case.edit, case.surface
    if not isinstance(edit, Write) or not surface or len(edit.data) != surface.size:
        return False
    return edit.data == case.committed()


def over_limit(path: str, length: int, limits: Limits) -> Refuse | None:
    if length <= limits.surface_bytes:
        return None
    return Refuse(
        path,
        f"a guarded file may have at most {size(limits.surface_bytes)}",
        "Split it, or have the owner raise max_surface_bytes under [wardfs] in ward.toml.",
        OverLimit,
    )


def snapped(path: str, trouble: str | None) -> Refuse:
    advice = f"The owner can end that with `wardfs reweave {argument(path)} --reason ...`."
    return Refuse(path, f"it is read-only ({trouble})", advice, ReadOnly)


def _by_core(case: Case) -> Refuse | None:
    path = case.edit.path
    match case.verdict:
        case core.Permit() | core.DegradeToProposal():
            return None
        case core.Reject(reason=core.ThreadSnapped()):
            return snapped(path, case.trouble)
        case core.Reject(reason=core.WriterNotBound()):
            return _not_a_writer(path)
    cause = f"the gate could not judge it ({type(case.verdict.reason).__name__})"
    return Refuse(path, cause, "The owner should run `wardfs verify`.")


def _not_a_writer(path: str) -> Refuse:
    return Refuse(path, "ward.toml lets only other writers change it", "Tell the owner.")


def _while_frayed(case: Case) -> Refuse | None:
    if isinstance(case.verdict, core.DegradeToProposal):
        advice = f"Run `wardfs repair {argument(case.edit.path)}` first."
        return Refuse(case.edit.path, str(case.trouble), advice)
    return None


def _protected(case: Case) -> Refuse:
    name = argument(case.edit.path)
    advice = f"Only the owner can change it, with `wardfs edit {name}`"
    if _deletes(case):
        advice += f", delete it, with `wardfs rm {name}`, or run git by `wardfs apply -- COMMAND`"
    advice += "."
    return Refuse(case.edit.path, "it is protected", advice)


def _admission(case: Case) -> Answer:
    edit = case.edit
    rewrites = isinstance(edit, Write) and not words.lost(case.committed(), edit.data)
    if rewrites or isinstance(edit, Append):
        return Hold(edit.path, "the owner admits each addition to it", is_memory=True)
    return _protected(case)


def _metadata(case: Case, edit: Restat) -> Answer:
    surface, meta = case.surface, edit.meta
    assert surface
    if meta.mode is not None and not meta.mode & stat.S_IRUSR:
        return Refuse(edit.path, "a guarded file must stay readable by its owner", "")
    if case.rule.tier is Tier.LOGGED and not case.trouble:
        return Kept()
    cause = case.trouble or "the owner reviews every change to it"
    if edit.xattr or meta.uid not in (None, surface.uid) or meta.gid not in (None, surface.gid):
        return Refuse(edit.path, cause, "Owners and extended attributes cannot be proposed.")
    if meta.mode not in (None, surface.mode):
        return _hold(case, cause)
    return Refuse(edit.path, cause, "") if case.trouble else Kept()


def _logged(case: Case, channel: Channel) -> Answer:
    edit, share = case.edit, case.rule.keep
    forced = channel is Channel.FORCED
    if not case.surface or (share is None and not forced):
        return Kept()
    if isinstance(edit, Append):
        return _growth(case)
    if isinstance(edit, Remove):
        return _removal(case, edit)
    assert isinstance(edit, Write)
    if forced or share is None:
        if words.lost(case.committed(), edit.data):
            return _hold(case, "no word may be dropped during a compaction", "Append to it.")
        return _growth(case)
    outcome = keep.measure(case.committed(), edit.data, share, case.seen, case.baselines)
    if isinstance(outcome, TooMuch):
        return _hold(case, *outcome)
    return _growth(case) if outcome.peak is None else outcome


def _growth(case: Case) -> Kept:
    """Let a kept file grow, and note it as it was if erosion is to be measured against that."""
    return Kept(words.weight(case.committed()) if case.is_established() else None)


def _removal(case: Case, edit: Remove) -> Answer:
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
    advice = _INSTEAD_OF_REMOVING if _deletes(case) else ""
    if count := words.amount(case.committed()).words:
        all_of_it = f"all {count:,} of its words" if count > 1 else "its one word"
        return _hold(case, f"{how} would drop {all_of_it}", advice)
    if any(words.weight(read()) for read in case.baselines()):
        return _hold(case, f"it was emptied in the last 24 hours, and {how} would end it", advice)
    return Kept()


def _deletes(case: Case) -> bool:
    return isinstance(case.edit, Remove) and case.edit.moved_to is None


def _hold(case: Case, cause: str, advice: str = "") -> Hold:
    # A removal brings no text that would be lost if there were no room for it.
    is_memory = case.rule.keep is not None and not isinstance(case.edit, Remove)
    return Hold(case.edit.path, cause, advice, is_memory)


def _too_large(case: Case, limits: Limits) -> Refuse | None:
    edit = case.edit
    if not isinstance(edit, Write | Append):
        return None
    before = case.surface.size if case.surface and isinstance(edit, Append) else 0
    refusal = over_limit(edit.path, before + len(edit.data), limits)
    return None if refusal and is_identical(case) else refusal  # the limit was lowered since
