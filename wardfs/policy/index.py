"""All patterns in one tree, walked a path component at a time.

A walk holds the set of nodes that the components so far can reach, so `**` never backtracks and
plain names cost a dictionary look-up however many there are. wcmatch sees only single names,
and must be a version that compiles `*` to atomic groups, as 13 does.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from itertools import islice

from wcmatch import fnmatch

from wardfs.policy.entries import PathRule
from wardfs.policy.globs import ANY_NAME, Pattern, Segment, Span, Wild
from wardfs.policy.rules import Tier
from wardfs.policy.scratch import GIT

_CACHED_FOLDERS = 512
_FLAGS = fnmatch.DOTMATCH | fnmatch.FORCEUNIX | fnmatch.CASE


@dataclass(frozen=True, slots=True)
class Match:
    entry: PathRule
    names_file: bool
    """The pattern spells out the last component."""
    names_git: bool
    """The pattern spells out a `.git` component."""


@dataclass(slots=True, eq=False)
class _Node:
    children: dict[Segment, "_Node"] = field(default_factory=dict)
    wild: list[tuple[re.Pattern[str], "_Node"]] = field(default_factory=list)
    spans: bool = False
    matches: list[Match] = field(default_factory=list)
    guards_below: bool = False
    guards_git_below: bool = False
    skipped: list[PathRule] = field(default_factory=list)


class Index:
    """Finds the rules for a path. Protected ones stand in a second tree too, ignoring case."""

    def __init__(self, entries: Iterable[PathRule], dependencies: Iterable[str] = ()) -> None:
        """Nested rules stand in a third tree, which a walk enters anew in each subfolder."""
        self._exact, self._folded, self._nested = _Node(), _Node(), _Node()
        self._unnested = frozenset((GIT, *dependencies))
        self._in_folder = lru_cache(_CACHED_FOLDERS)(self._both)
        # Sorting puts the strictest of each node's matches first.
        for entry in sorted(entries, key=lambda entry: entry.rule.tier):
            for pattern in filter(None, entry.patterns):
                _insert(self._exact, pattern, entry)
                if entry.nested:
                    _insert(self._nested, pattern, entry)
                if entry.rule.tier is Tier.PROTECTED:
                    _insert(self._folded, tuple(map(_fold, pattern)), entry)
            for pattern in (each for skip in entry.skips for each in skip.patterns):
                reduce(_child, pattern, self._exact).skipped.append(entry)

    def matches(self, names: list[str]) -> list[Match]:
        exact, folded = self._in_folder(tuple(names[:-1]))
        reached = _walk(exact, names[-1:]) + _walk(folded, map(_fold, names[-1:]))
        skipped = {entry for node in reached for entry in node.skipped}
        return [match for node in reached for match in node.matches if match.entry not in skipped]

    def covering(self, pattern: Pattern) -> list[PathRule]:
        """Entries sure to match all that the pattern does, the strictest among them."""
        whole = ((m.entry for m in n.matches if not m.entry.skips) for n in self._reach(pattern))
        return [entry for entries in whole for entry in islice(entries, 1)]

    def nests_in(self, names: Sequence[Segment]) -> bool:
        """Do nested rules apply in this folder?"""
        return bool(self._nested.children) and self._unnested.isdisjoint(names)

    def nested_among(self, names: Iterable[str]) -> list[str]:
        """Those names with which a nested rule begins."""
        return [name for name in names if any(_step(self._nested, name))]

    def guards_below(self, names: list[str]) -> bool:
        if names[0] == GIT:
            return any(node.guards_git_below for node in self._reach(names))
        return any(node.guards_below for node in self._reach(names))

    def protects_below(self, names: list[str]) -> bool:
        return any(node.guards_below for node in self._both(names)[1])

    def matches_all_below(self, names: list[str]) -> bool:
        ends = (node.children.get(ANY_NAME) for node in self._reach(names) if node.spans)
        return any(not match.entry.skips for end in ends if end for match in end.matches)

    def _reach(self, path: Sequence[Segment]) -> list[_Node]:
        """Where a path leads, less the start of the nested rules, which every folder reaches."""
        exact, folded = self._both(path)
        return [node for node in exact + folded if node is not self._nested]

    def _both(self, path: Sequence[Segment]) -> tuple[list[_Node], list[_Node]]:
        exact, folded = _with_spans([self._exact]), _with_spans([self._folded])
        nests = bool(self._nested.children)
        for segment in path:
            exact = _walk(exact, [segment])
            if nests := nests and segment not in self._unnested:
                exact = _with_spans([*exact, self._nested])
        return exact, _walk(folded, map(_fold, path))


def _fold(segment: Segment) -> Segment:
    match segment:
        case str():
            # Upper case first, as casefold alone keeps the dotless i apart from I.
            decomposed = unicodedata.normalize("NFD", segment)
            return unicodedata.normalize("NFC", decomposed.upper().casefold())
        case Wild(glob):
            return Wild(str(_fold(glob)))
        case _:
            return segment


def _insert(node: _Node, pattern: Pattern, entry: PathRule) -> None:
    match = Match(entry, names_file=isinstance(pattern[-1], str), names_git=GIT in pattern)
    for segment in pattern:
        if entry.rule.guarded:
            node.guards_below = True
            node.guards_git_below |= match.names_git
        node = _child(node, segment)
    node.matches.append(match)


def _child(node: _Node, segment: Segment) -> _Node:
    if segment not in node.children:
        child = node.children[segment] = _Node(spans=segment is Span.FOLDERS)
        if isinstance(segment, Wild):
            (regex,), _ = fnmatch.translate(segment.glob, flags=_FLAGS)
            node.wild.append((re.compile(regex), child))
    return node.children[segment]


def _walk(nodes: list[_Node], path: Iterable[Segment]) -> list[_Node]:
    for segment in path:
        if not nodes:
            break
        nodes = _with_spans(after for node in nodes for after in _step(node, segment))
    return nodes


def _step(node: _Node, segment: Segment) -> Iterator[_Node]:
    """Where a name leads; or, for a wildcard, where every name that it matches would lead."""
    if node.spans:
        yield node
    if child := node.children.get(segment):
        yield child
    if isinstance(segment, str):
        yield from (child for regex, child in node.wild if regex.fullmatch(segment))
    elif isinstance(segment, Wild) and (child := node.children.get(ANY_NAME)):
        yield child


def _with_spans(nodes: Iterable[_Node]) -> list[_Node]:
    """Add the `**` nodes that follow these, as `**` may stand for no folder at all."""
    reached: dict[_Node, None] = {}
    for start in nodes:
        node: _Node | None = start
        while node and node not in reached:
            reached[node] = None
            node = node.children.get(Span.FOLDERS)
    return list(reached)
