"""Rules that are well formed, but cannot do what their author meant."""

import re

from wardfs.policy.entries import PathRule
from wardfs.policy.globs import Pattern, Wild
from wardfs.policy.index import Index
from wardfs.policy.problems import Report, quote
from wardfs.policy.scratch import GIT, scratch_name

# Each check tries every wildcard, so a generated file could otherwise take minutes to load.
_MOST_SHADOW_CHECKS = 500

_MISTAKES = {
    r"\A(?:/|~/|[A-Za-z]:[/\\])": "is absolute, so it matches nothing; make it relative",
    r"(?:\A|/)\.\.(?:/|\Z)": "has a .. in it, so it matches nothing; name a path inside the ward",
    r"[\x00-\x1f]": "holds a control character, as a backslash in double quotes makes one; "
    "separate folders with /",
    r"(?<!\\)\\\w": "has a backslash, which only escapes the next letter; separate folders with /",
    r"(?:\A|/)\s|\s(?:/|\Z)": "has a name that starts or ends with a space; remove the space",
    r"\A!": "starts with !, which negates nothing here; remove the rule, or escape the !",
}


def lint(entries: list[PathRule], index: Index, report: Report) -> None:
    first: dict[object, PathRule] = {}
    for position, entry in enumerate(entries):
        rule = entry.rule
        original = first.setdefault((entry.patterns, rule.tier, rule.writers, rule.blocks), entry)
        cause = _mistake(entry) or _repeat(entry, original)
        if not cause and position < _MOST_SHADOW_CHECKS:
            cause = _shadow(entry, index)
        if cause:
            report.warn(entry.key, f"{quote(entry.glob)} {cause}")


def _mistake(entry: PathRule) -> str | None:
    for mistake, cause in _MISTAKES.items():
        if re.search(mistake, entry.glob):
            return cause
    if not any(entry.patterns):
        return 'names no file; write "**" for everything in the ward'
    if entry.rule.guarded and all(map(_only_scratch, entry.patterns)):
        return "matches only scratch names, which no wildcard guards; name each file in full"
    return None


def _only_scratch(pattern: Pattern) -> bool:
    """Does it match only scratch names, whether its stars stand for a word or for a note?"""
    match pattern:
        case (*_, Wild(glob)):
            return all(scratch_name(glob.replace("*", fill)) for fill in ("x", "x.md"))
    return False


def _repeat(entry: PathRule, original: PathRule) -> str | None:
    if original is entry:
        return None
    return f"is already a rule of this tier, in {original.key}; keep one of the two"


def _shadow(entry: PathRule, index: Index) -> str | None:
    rule = entry.rule
    # These count even where another entry sets the tier, and a nested rule counts further down.
    if rule.writers is not None or rule.blocks or entry.nested:
        return None
    if any(map(_names_scratch, entry.patterns)):
        return None
    stricter = None
    for pattern in entry.patterns:
        stricter = next((e for e in index.covering(pattern) if e.rule.tier < rule.tier), None)
        if stricter is None:
            break
    if stricter is None:
        return None
    return (
        f"never applies, as the lowest tier wins and {stricter.rule.why} "
        f"(tier {stricter.rule.tier.value}) covers it; remove one rule, or narrow the other"
    )


def _names_scratch(pattern: Pattern) -> bool:
    """Does it name scratch files, which the broader globs around it pass over?"""
    return GIT in pattern or any(isinstance(n, str) and scratch_name(n) for n in pattern[-1:])
