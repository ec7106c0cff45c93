"""The standing approvals that are in force, and which changes each one covers.

One is in force if the newest `standing` event on its path is a signed grant. The store also keeps
a list of those paths, which only says where to look.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from coven_threads.approval import PathKind
from wardfs import paths
from wardfs.gate.change import Writer
from wardfs.gate.in_force import InForce
from wardfs.gate.rules import names, words
from wardfs.policy import Policy, Tier
from wardfs.store.events.ledger import Event
from wardfs.store.permit import Append, Edit, Remove, Restat, Write
from wardfs.store.store import Store

EVENT = "standing"
Kind = Literal["note", "skill"]


@dataclass(frozen=True, slots=True)
class Scope:
    """What a standing approval is for."""

    kind: Kind
    path: str  # the note, or the skill's folder
    writer: str


@dataclass(frozen=True, slots=True)
class Grant:
    id: int  # of the proposal with which it was given
    scope: Scope
    time: int


class StandingApprovals:
    def __init__(self, store: Store, in_force: InForce) -> None:
        self._store, self._in_force = store, in_force
        self._grants: dict[str, Grant] | None = None
        self._doomed: dict[str, int] = {}  # skill: the proposal that would delete it

    def all(self) -> list[Grant]:
        return sorted(self._by_path().values(), key=lambda grant: grant.id)

    def over(self, path: str) -> Grant | None:
        """The approval for this note, or for a skill that holds it."""
        if not (grants := self._by_path()):
            return None
        return next(filter(None, map(grants.get, (path, *paths.folders_of(path)))), None)

    def covering(self, writer: Writer, edit: Edit) -> Grant | None:
        """The approval under which this edit may land, if no check has anything against it."""
        grant = self.over(edit.path)
        if not grant or grant.scope.writer != writer.name:
            return None
        if obstacle(self._in_force.policy, grant.scope, edit.path):
            return None
        if grant.scope.kind == "note":
            is_rewrite = isinstance(edit, Write | Append) and not self._empties(edit)
            return grant if is_rewrite and self._store.catalog.get(edit.path) else None
        skill = grant.scope.path
        if not self._store.catalog.names_in(skill) or self.ends(skill, edit):
            return None
        return grant if isinstance(edit, Write | Append | Remove | Restat) else None

    def ends(self, skill: str, edit: Edit) -> bool:
        """Does the edit take a skill's SKILL.md or its last text, or help to delete all of it?"""
        if not (isinstance(edit, Remove) or self._empties(edit)):
            return False
        if names.name_of(edit.path) == names.SKILL_FILE:
            return True
        others = (s for s in self._store.catalog.below(skill) if s.size and s.path != edit.path)
        return self.is_doomed(skill) or not any(others)

    def is_doomed(self, skill: str) -> bool:
        doom = self._store.proposals.get(self._doomed.get(skill, 0))
        return doom is not None and doom.state == "pending"

    def note_doom(self, skill: str, proposal: int) -> None:
        """Cover no more deletions in the skill while this proposal to delete it waits."""
        self._doomed[skill] = proposal

    def grant(self, by: Writer, proposal: int, scope: Scope) -> None:
        self._record(by, "granted", [Grant(proposal, scope, self._store.clock())])

    def revoke(self, by: Writer, grants: Sequence[Grant]) -> None:
        self._record(by, "revoked", grants)

    def _empties(self, edit: Edit) -> bool:
        had_text = (surface := self._store.catalog.get(edit.path)) and surface.size
        return bool(had_text) and isinstance(edit, Write) and not words.weight(edit.data)

    def _record(self, by: Writer, decision: str, grants: Sequence[Grant]) -> None:
        named, known = {grant.scope.path for grant in grants}, set(self._by_path())
        listed = known | named if decision == "granted" else known - named
        self._grants = None  # read anew when next needed, since this may yet be rolled back
        with self._store.db.transaction():
            for grant in grants:
                scope = grant.scope
                entry = by.entry(EVENT, decision, kind=scope.kind, covers=scope.writer)
                self._store.ledger.append(replace(entry, path=scope.path, proposal=grant.id))
            self._store.remember(EVENT, json.dumps(sorted(listed)))

    def _by_path(self) -> dict[str, Grant]:
        if self._grants is None:
            listed = json.loads(self._store.recall(EVENT) or "[]")
            self._grants = {path: grant for path in listed if (grant := self._read(path))}
        return self._grants

    def _read(self, path: str) -> Grant | None:
        """The grant on a path. An event that the chain does not vouch for revokes it."""
        ledger = self._store.ledger
        newest = next((e for e in ledger.naming(path, "covers") if e["event"] == EVENT), None)
        event: Event = (newest and ledger.vouched(newest["seq"])) or {}
        detail = event.get("detail", {})
        if event.get("decision") != "granted" or "authorization" not in detail:
            return None
        return Grant(
            event["proposal"], Scope(detail["kind"], path, detail["covers"]), event["time"]
        )


def obstacle(policy: Policy, scope: Scope, path: str) -> str | None:
    """Why an approval with that scope can never cover this file. It continues "PATH is ..."."""
    rule = policy.rule(path)
    if rule.tier is Tier.PROTECTED:
        return "protected"
    if rule.journal:
        return "a journal"
    if rule.tier is Tier.REVIEWED and policy.approval_path(path).kind is PathKind.HUMAN_REQUIRED:
        return "on the human_required path, where each change needs your reason"
    inside = path.removeprefix(f"{scope.path}/") if scope.kind == "skill" else path
    if names.is_settings(inside) and (scope.kind == "skill" or rule.keep is None):
        return "a harness's settings, hooks or instructions"
    return None if scope.kind == "skill" else _as_a_note(policy, path)


def _as_a_note(policy: Policy, path: str) -> str | None:
    rule, folder = policy.rule(path), paths.split(path)[0]
    if names.is_main_memory(path):
        return "the agent's main memory"
    if rule.keep is not None:
        is_loaded = not folder or names.is_settings(path)
        return "an instruction file" if is_loaded and names.is_instructions(path) else None
    if rule.tier is not Tier.REVIEWED or not names.is_markdown(path):
        return "neither a note nor a part of a skill"
    is_loaded = not folder or bool(names.hidden_names(path)) or names.is_instructions(path)
    return "an instruction file" if is_loaded else None
