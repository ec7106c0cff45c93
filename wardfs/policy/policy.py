"""A loaded policy: from a path to its rule."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from coven_threads.approval import ApprovalPath
from wardfs import paths
from wardfs.policy.approvals import Approvals
from wardfs.policy.entries import PathRule
from wardfs.policy.globs import example
from wardfs.policy.index import Index
from wardfs.policy.load_caps import cap_of
from wardfs.policy.rules import JOURNAL_KEEP, Limits, Rule, Tier
from wardfs.policy.schema import DialectA, DialectB, Document
from wardfs.policy.scratch import belongs_to_git, scratch_name

_CACHED_PATHS = 8192
_ADMITTED = "MEMORY.md"


class Policy:
    """A loaded ward.toml, which never changes. Paths are relative, normal and `/`-separated."""

    def __init__(
        self,
        document: Document,
        entries: list[PathRule],
        index: Index,
        probes: list[PathRule],
        warnings: tuple[str, ...],
    ) -> None:
        self.document = document
        self.warnings = warnings
        self.settings = settings = document.wardfs
        self.writers = {uid: name for name, uid in settings.writer_uids.items()}
        self.limits = Limits(
            surface_bytes=settings.max_surface_bytes,
            staged_bytes=settings.max_staged_bytes,
            proposals=settings.max_proposals,
            weave_bytes=settings.max_weave_bytes,
            policy_bytes=settings.max_policy_bytes,
        )
        if isinstance(document, DialectB):
            self.dialect = "B"
            tier = document.default_tier
            self._default = Rule(Tier(tier), why=f"default_tier = {tier}")
        else:
            self.dialect = "A"
            self._default = Rule(Tier.LOGGED, why="no rule lists it, so it is logged")
        self.invariants = (
            tuple(document.protected.invariants) if isinstance(document, DialectA) else ()
        )
        self._approvals = Approvals(getattr(document, "approval_tiers", None))
        self._entries = [*entries, *probes]
        self._index = index
        self.nests = any(entry.nested for entry in entries)
        self._probes = Index(probes)
        self._probe_order = {entry: place for place, entry in enumerate(probes)}
        self._cached_rule = lru_cache(_CACHED_PATHS)(self._find_rule)
        self._cached_leads = lru_cache(_CACHED_PATHS)(self._find_leads)

    def rule(self, path: str, *, is_link: bool = False) -> Rule:
        """The rule for a file of this name, or for a symlink, whether or not one exists."""
        rule = self._cached_rule(path)
        if not (is_link and self.leads_to_surface(path)):
            return rule
        # It may stand for a folder, and so for every guarded name below it.
        tier = Tier.PROTECTED if self._index.protects_below(path.split("/")) else Tier.REVIEWED
        is_enough = rule.tier <= tier or (rule.guarded and tier is Tier.REVIEWED)
        return rule if is_enough else Rule(tier, why="a symlink on the way to guarded names")

    def leads_to_surface(self, folder: str) -> bool:
        """Whether a guarded name could lie below the folder. Errs only towards True."""
        return not folder or self._cached_leads(folder)

    def may_hold_surface(self, folder: str) -> bool:
        """As `leads_to_surface`, but also for the folders in which only nested rules apply."""
        return self.leads_to_surface(folder) or self._index.nests_in(folder.split("/"))

    def guarded_among(self, folder: str, names: Iterable[str]) -> set[str]:
        """Which of these files in one folder are guarded. It is quick for a free folder."""
        doubtful = names if self.leads_to_surface(folder) else self._index.nested_among(names)
        return {name for name in doubtful if self.rule(paths.join(folder, name)).guarded}

    def approval_path(self, path: str) -> ApprovalPath:
        """The most lenient way in which a held change to this file could be approved."""
        return self._approvals.path_for(path, self.rule(path).blocks)

    def examples(self) -> set[str]:
        """A name for each glob, and one that stands for the unlisted."""
        patterns = (pattern for entry in self._entries for pattern in entry.patterns[:1])
        skipped = (each for x in self._entries for skip in x.skips for each in skip.patterns[:1])
        nested = (("NAME", *each) for x in self._entries if x.nested for each in x.patterns[:1])
        return {"NAME", *filter(None, map(example, (*patterns, *skipped, *nested)))}

    def _find_rule(self, path: str) -> Rule:
        rule = self._tier_rule(path)
        if rule.guarded:
            rule = self._with_ward_wide(path, rule)
        if not (rule.guarded and self._probe_order):
            return rule
        entries = {match.entry for match in self._probes.matches(path.split("/"))}
        ordered = sorted(entries, key=self._probe_order.__getitem__)
        return replace(rule, probes=tuple(entry.rule.probes[0] for entry in ordered))

    def _with_ward_wide(self, path: str, rule: Rule) -> Rule:
        """Add what `[wardfs]` says of all notes and instructions, and the harness's load cap."""
        settings = self.settings
        is_read = rule.tier < Tier.LOGGED or rule.keep is not None or path.lower().endswith(".md")
        screen, holds = is_read and settings.screen, is_read and settings.after_outside == "hold"
        # A file of the first revision does not name its preset, but only a workspace guards that.
        is_workspace = self._tier_rule("SOUL.md").tier is Tier.PROTECTED
        return replace(
            rule,
            screen=screen if rule.screen is None else rule.screen,
            after_outside=holds if rule.after_outside is None else rule.after_outside,
            cap=cap_of(settings.preset or ("default" if is_workspace else "claude-memory"), path),
        )

    def _tier_rule(self, path: str) -> Rule:
        names = path.split("/")
        matches = self._index.matches(names)
        if scratch := scratch_name(names[-1]):
            matches = [match for match in matches if match.names_file]
        if belongs_to_git(names):
            scratch = "part of a .git folder"
            matches = [match for match in matches if match.names_git]
        if matches:
            return _combine(path, [match.entry.rule for match in matches])
        return Rule(Tier.FREE, scratch=True, why=scratch) if scratch else self._default

    def _find_leads(self, folder: str) -> bool:
        names = folder.split("/")
        if self._index.guards_below(names):
            return True
        # No entry guards anything down there, so only the default tier can.
        if belongs_to_git(names[:1]):
            return False
        return self._default.guarded and not self._index.matches_all_below(names)


def _for_name(path: str, rule: Rule) -> Rule:
    """An entry's rule, less its `keep` if that is only for names with other endings."""
    if rule.keep_only is None or path.lower().endswith(rule.keep_only):
        return rule
    return replace(rule, keep=None)


def _strictest(said: list[bool | None]) -> bool | None:
    return max((each for each in said if each is not None), default=None)


def _combine(path: str, rules: list[Rule]) -> Rule:
    """The strictest reading of every rule that matches, whatever their order in the file."""
    rules = [_for_name(path, rule) for rule in rules]
    if len(rules) == 1 and not (rules[0].admission or rules[0].journal):
        return rules[0]
    rules.sort(key=lambda rule: (rule.tier, rule.admission, rule.keep is None, -(rule.keep or 0)))
    writers = [rule.writers for rule in rules if rule.writers is not None]
    journal = rules[0].tier is Tier.LOGGED and any(rule.journal for rule in rules)
    peers = [rule for rule in rules if rule.tier is rules[0].tier]
    agreed = all(rule.state_keys == rules[0].state_keys for rule in peers)
    return replace(
        rules[0],
        rotate=rules[0].rotate and all(rule.rotate for rule in peers if rule.keep is not None),
        state_keys=rules[0].state_keys if agreed else (),
        keep=JOURNAL_KEEP if journal and rules[0].keep is None else rules[0].keep,
        journal=journal,
        screen=_strictest([rule.screen for rule in rules]),
        after_outside=_strictest([rule.after_outside for rule in rules]),
        writers=frozenset.intersection(*writers) if writers else None,
        blocks=frozenset().union(*(rule.blocks for rule in rules)),
        admission=rules[0].admission and path == _ADMITTED,
    )
