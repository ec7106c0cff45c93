"""The verdict on one edit: the core's answer and the tier's rule, whichever is stricter."""

import re
import stat
from dataclasses import replace

import coven_threads as core
from coven_threads import Channel
from wardfs.errors import OverLimit, ReadOnly
from wardfs.gate.authority import Lease, Promotion
from wardfs.gate.change import Change, Conflicted, Proposing, Unfinished
from wardfs.gate.decision import PLACEHOLDER, Case, Hold, Refuse
from wardfs.gate.rules import checks, leased, links, logged, names, screening, state_keys, words
from wardfs.gate.rules.keep import Kept
from wardfs.policy import Limits, Tier
from wardfs.store.permit import Append, Remove, Restat, Write
from wardfs.text import argument, size

Answer = Kept | Hold | Refuse

_BYTECODE = re.compile(r"/__pycache__/[^/]+\.pyc\Z")


def judge(case: Case, change: Change, channel: Channel, limits: Limits) -> Answer:
    edit, rule = case.edit, case.rule
    if not isinstance(channel, Channel):
        return Refuse(edit.path, "it came on an unknown channel", "Tell the owner.")
    if links.is_involved(case) and (refusal := links.impossible(case)):
        return refusal
    if change.writer.is_principal:
        refusal = None if change.mends else _by_core(case) or _while_frayed(case)
        answer: Answer = refusal or _too_large(case, limits) or _by_making(case, change) or Kept()
        is_flagged = isinstance(change.authority, Lease) and not links.is_involved(case)
        return (
            screening.tightened(case, change, answer)
            if is_flagged and isinstance(answer, Kept)
            else answer
        )
    # The core goes by name, and the principal's name has a thread to every surface.
    if rule.writers is not None and change.writer.name not in rule.writers:
        return _by_core(case) or _not_a_writer(edit.path)
    if refusal := at_open(case) or _too_large(case, limits):
        return refusal
    if is_identical(case) and not isinstance(change.making, Conflicted):
        return Kept()
    if links.is_involved(case):
        return links.by_familiar(case)
    if isinstance(answer := _by_tier(case, change, channel), Refuse):
        return answer
    answer = checks.tightened(case, _by_making(case, change) or answer)
    return answer if isinstance(answer, Refuse) else screening.tightened(case, change, answer)


def _by_making(case: Case, change: Change) -> Hold | None:
    """Holds a text that its writer cannot have meant, whatever its tier would say."""
    match change.making, case.edit:
        case Conflicted(cause), _:
            return case.hold(cause, "Read the file again, and make your change anew.", is_loss=True)
        case Unfinished(cause), Write(data=data) if words.lost(case.committed(), data):
            return case.hold(
                f"{cause}, so its text may be cut short", "Save it again.", is_loss=True
            )
    return None


def _by_tier(case: Case, change: Change, channel: Channel) -> Answer:
    edit, rule = case.edit, case.rule
    if rule.tier is Tier.PROTECTED:
        return _admission(case)
    if isinstance(edit, Restat):
        return _unless_standing(case, channel, _metadata(case, edit))
    if isinstance(case.verdict, core.DegradeToProposal):
        advice = f"The owner must run `wardfs repair {argument(edit.path)}`."
        return case.hold(str(case.trouble), advice)
    if isinstance(change.intent, Proposing):
        return case.hold(f"its writer proposes it, saying: {change.intent.reason}")
    follows_a_hold = change.save and change.save.append_held
    is_reviewed = rule.tier is Tier.REVIEWED and not isinstance(change.authority, Promotion)
    if is_reviewed and not (case.returns() or state_keys.is_bookkeeping(case)):
        review = case.hold("the owner reviews every change to it", _while_it_waits(case))
        answer = review if follows_a_hold else _unless_standing(case, channel, review)
        is_harmless = case.is_placeholder and isinstance(answer, Hold)
        return Kept(detail={PLACEHOLDER: True}) if is_harmless else answer
    if follows_a_hold:
        return case.hold("an earlier line from the same writer is held")
    return _unless_standing(case, channel, logged.judge(case, channel))


def _while_it_waits(case: Case) -> str:
    if case.deletes:
        return logged.INSTEAD_OF_REMOVING
    rest = " Write the skill's other files too: they join the same proposal."
    return "There is no need to try again." + (rest if names.skill_of(case.edit.path) else "")


def _unless_standing(case: Case, channel: Channel, answer: Answer) -> Answer:
    """Let a held change land if a standing approval covers it. None covers a compaction's loss."""
    edit = case.edit
    if case.standing is None or not isinstance(answer, Hold):
        return answer
    if channel is Channel.FORCED and isinstance(edit, Write | Remove):
        after = edit.data if isinstance(edit, Write) else b""
        if words.lost(case.committed(), after):
            return replace(answer, cause="no word may be dropped during a compaction")
    return Kept(detail={"standing": case.standing})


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
    return edit.data == case.committed() and edit.is_link == surface.is_link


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
    if case.deletes:
        advice += f", delete it, with `wardfs rm {name}`, or run git by `wardfs apply -- COMMAND`"
    advice += f".{leased.how_to_ask(case)}"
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
        return case.hold(cause)
    return Refuse(edit.path, cause, "") if case.trouble else Kept()


def _too_large(case: Case, limits: Limits) -> Refuse | None:
    edit = case.edit
    if not isinstance(edit, Write | Append):
        return None
    before = case.surface.size if case.surface and isinstance(edit, Append) else 0
    refusal = over_limit(edit.path, before + len(edit.data), limits)
    return None if refusal and is_identical(case) else refusal  # the limit was lowered since
