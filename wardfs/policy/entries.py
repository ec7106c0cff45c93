"""The path rules of either dialect, as one list."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import ValidationError

from wardfs.policy.globs import CONTENTS, BadGlob, Pattern, contract_glob, expand
from wardfs.policy.parsing import Table, strings, table, tables
from wardfs.policy.probes import Compiler
from wardfs.policy.problems import Report, key_name, quote
from wardfs.policy.rules import POLICY_FILE, Rule, Tier
from wardfs.policy.schema import Probe, Surface

# Plain names are found by hashing. Each other glob costs time at every look-up.
_WILDCARD_BUDGET = 10_000
_WILDCARD = re.compile(r"[*?\[{]")


@dataclass(frozen=True, slots=True, eq=False)
class PathRule:
    """One glob in the file, and what it says of the paths that it matches."""

    key: str
    glob: str
    rule: Rule
    patterns: tuple[Pattern, ...] = ()
    nested: bool = False
    skips: tuple["PathRule", ...] = ()
    """The globs of the paths that it leaves out."""


ITSELF = PathRule(
    POLICY_FILE,
    POLICY_FILE,
    Rule(Tier.PROTECTED, why=f"{POLICY_FILE} is always protected"),
    ((POLICY_FILE,),),
)


def read_entries(raw: Table, dialect: str, report: Report) -> list[PathRule]:
    return _expanded((*_listed(raw, dialect), *_surfaces(raw, report)), report)


def read_probes(raw: Table, report: Report) -> list[PathRule]:
    """Each `[[probe]]` as an entry, of whose rule only the probe counts."""
    compiler, entries = Compiler(report), []
    for index, found in tables(raw, "probe").items():
        with suppress(ValidationError):  # Reported with the rest of the document.
            declared = Probe.model_validate(found)
            rule = Rule(Tier.LOGGED, probes=(compiler.probe(index, declared),))
            entries.append(PathRule(key_name("probe", index, "surface"), declared.surface, rule))
    return _expanded(entries, report)


def _expanded(written: Iterable[PathRule], report: Report) -> list[PathRule]:
    entries: list[PathRule] = []
    spent, owner = 0, None
    for whole, entry in ((each, part) for each in written for part in (each, *each.skips)):
        try:
            patterns = expand(entry.glob)
        except BadGlob as error:
            report.error(entry.key, f"{quote(entry.glob)} {error}")
            continue
        if _WILDCARD.search(entry.glob):
            spent += len(entry.glob) * len(patterns)
        if spent > _WILDCARD_BUDGET:
            report.error(
                entry.key,
                f"the globs with wildcards come to over {_WILDCARD_BUDGET:,} characters here, "
                "counting each alternative; use fewer and broader ones",
            )
            break
        if entry.rule.tier is Tier.PROTECTED:
            patterns += _also_protected(entry, patterns)
        done = replace(entry, patterns=tuple(dict.fromkeys(patterns)), skips=())
        if entry is whole:
            entries.append(done)
            owner = whole
        elif whole is owner:
            entries[-1] = replace(entries[-1], skips=(*entries[-1].skips, done))
    return entries


def _also_protected(entry: PathRule, patterns: list[Pattern]) -> list[Pattern]:
    """Other things that a protected path may mean: a folder, or a name such as `draft[1].md`."""
    more = [(*p, *CONTENTS) for p in patterns if p and isinstance(p[-1], str)]
    if entry.key == "protected.files" and "*" not in entry.glob and not entry.glob.endswith("/"):
        more.append(tuple(entry.glob.split("/")))
    return more


def _listed(raw: Table, dialect: str) -> Iterator[PathRule]:
    # A half-converted dialect B file still gets the protection that it spells out.
    lists = [("protected", "files", Tier.PROTECTED)]
    if dialect == "A":
        lists += [("editable", "paths", Tier.REVIEWED), ("editable", "patterns", Tier.REVIEWED)]
    for parent, name, tier in lists:
        key = f"{parent}.{name}"
        admission = dialect == "A" and tier is Tier.PROTECTED
        for path in filter(None, strings(table(raw, parent), name)):
            glob = contract_glob(path)
            yield PathRule(
                key, glob, Rule(tier, admission=admission, why=f"{key} lists {quote(glob)}")
            )


def _surfaces(raw: Table, report: Report) -> Iterator[PathRule]:
    for index, found in tables(raw, "surface").items():
        try:
            surface = Surface.model_validate(found)
        except ValidationError:
            continue  # Reported with the rest of the document.
        tier = Tier(surface.tier)
        rule = Rule(tier, why=f"[[surface]] path = {quote(surface.path)}")
        if tier is Tier.LOGGED:
            endings = None if surface.keep_only is None else tuple(surface.keep_only)
            rule = replace(rule, keep=surface.keep, keep_only=endings, journal=surface.journal)
            rule = replace(rule, rotate=surface.rotate)
        if tier is Tier.REVIEWED:
            rule = replace(rule, state_keys=tuple(surface.state_keys))
        if rule.guarded:
            writers = None if surface.writers is None else frozenset(surface.writers)
            rule = replace(rule, writers=writers, blocks=frozenset(filter(None, [surface.block])))
            holds = surface.after_outside == "hold" if surface.after_outside else None
            rule = replace(rule, screen=surface.screen, after_outside=holds)
        for key, cause in _idle_keys(found, tier):
            report.warn(key_name("surface", index, key), cause)
        entry = PathRule(key_name("surface", index, "path"), surface.path, rule)
        if tier is not Tier.PROTECTED:
            skips = (PathRule(key_name("surface", index, "skip"), x, rule) for x in surface.skip)
            entry = replace(entry, nested=surface.nested, skips=tuple(skips))
        yield entry


def _idle_keys(found: Table, tier: Tier) -> Iterator[tuple[str, str]]:
    """The keys of a `[[surface]]` that have no effect, each with the cause."""
    idle = () if tier is Tier.LOGGED else ("keep", "keep_only", "journal", "rotate")
    for key in (
        (*idle, "writers", "block", "screen", "after_outside") if tier is Tier.FREE else idle
    ):
        if key in found:
            yield key, f"has no effect on tier {tier.value}; remove it, or set tier = 2"
    for key in ("keep_only", "rotate") if tier is Tier.LOGGED and "keep" not in found else ():
        if key in found:
            yield key, "has no effect without keep; remove it, or add keep = 0.75"
    unfit = ("nested", "skip") if tier is Tier.PROTECTED else ()
    for key in unfit if tier is Tier.REVIEWED else (*unfit, "state_keys"):
        if key in found:
            yield key, f"has no effect on tier {tier.value}; remove it, or set tier = 1"
