"""What one policy protects less than another does."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from coven_threads.approval import strictest
from wardfs.policy.policy import Policy
from wardfs.policy.problems import quote
from wardfs.policy.rules import Probe, Rule, Tier
from wardfs.text import counted, some

_PREFIX = "Less protection: "
_HOLDING = ("screen", "after_outside")
_ALLOWANCES = {
    "allow_moved_lines": "the removal of archived or doubled lines",
    "allow_approved_texts": "a text that was approved before",
    "allow_placeholders": "an empty file at a reviewed name",
}


def losses(old: Policy, new: Policy, existing: Iterable[str]) -> list[str]:
    """A line for each kind of loss. Rules for files yet to come are tried on made-up names."""
    files = sorted(existing)
    lost: dict[str, list[str]] = defaultdict(list)
    for path in files:
        for how in _ways(old, new, path):
            lost[how].append(path)
    known = set(files)
    for path in sorted({*old.examples(), *new.examples()} - known):
        for how in _ways(old, new, path):
            lost[how].append(f"a future {path}")
    told = [f"{how}: {some(paths)}" for how, paths in lost.items()]
    for uid in sorted({*old.writers, *new.writers}):
        if (name := new.writers.get(uid)) != old.writers.get(uid):
            told.append(f"uid {uid} writes as {name}" if name else f"uid {uid} loses its name")
    told += (
        f"{what} lands unasked"
        for key, what in _ALLOWANCES.items()
        if getattr(new.settings, key) and not getattr(old.settings, key)
    )
    if more := {*new.settings.dependency_folders} - {*old.settings.dependency_folders}:
        told += [f"no nested rules in {some(sorted(more))}"] if old.nests else []
    days, had = new.settings.retention_days, old.settings.retention_days
    if days and (had is None or days < had):
        told.append(f"old text is erased for good after {counted(days, 'day')}")
    dropped = (line for line in old.invariants if line not in new.invariants)
    return [_PREFIX + line for line in (*told, *(f"no invariant {quote(x)}" for x in dropped))]


def _ways(old: Policy, new: Policy, path: str) -> Iterator[str]:
    was, now = old.rule(path), new.rule(path)
    if now.tier > was.tier:
        yield f"from {was.tier.name.lower()} to {now.tier.name.lower()}"
    if not (was.guarded and now.guarded) or (now.tier is Tier.PROTECTED and not now.admission):
        return
    if was.tier is now.tier and was.keep is not None and (now.keep is None or now.keep < was.keep):
        yield f"keep from {was.keep:g} to {'none' if now.keep is None else f'{now.keep:g}'}"
    if was.keep is not None and now.journal and not was.journal:
        yield "the new lines of a held save land unasked"
    if was.keep is not None and now.rotate and not was.rotate:
        yield "new text makes up for lost text"
    if was.tier <= now.tier and now.state_keys and set(now.state_keys) != set(was.state_keys):
        yield "other keys land as state"
    if was.tier is now.tier and now.admission and not was.admission:
        yield "additions are held, not refused"
    if was.tier is now.tier:
        yield from (f"no {key}" for key in _HOLDING if getattr(was, key) and not getattr(now, key))
    if was.writers is not None and (now.writers is None or now.writers - was.writers):
        yield "more writers"
    yield from (f"no {check}" for check in sorted(_checks(was) - _checks(now)))
    before, after = old.approval_path(path), new.approval_path(path)
    if was.tier is now.tier and strictest(before, after) != after:
        changed = f"from {before.kind.label} to {after.kind.label}"
        yield "a shorter veto window" if before.kind is after.kind else f"approval {changed}"


def _checks(rule: Rule) -> set[str]:
    return {check for probe in rule.probes for check in _parts(probe)}


def _parts(probe: Probe) -> list[str]:
    if probe.id != "pattern-lint":
        return [" ".join(filter(None, (probe.format, probe.id, "probe")))]
    return [f"ban on {quote(each.text)}" for each in probe.forbidden] + [
        f"need for {quote(each.text)}" for each in probe.required
    ]
