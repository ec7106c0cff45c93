"""Gathers from the store all that the rules need to know of an edit."""

import stat
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from coven_threads import Channel
from wardfs import paths
from wardfs.gate import placeholders
from wardfs.gate.approved_texts import brings_back
from wardfs.gate.archives import Archives
from wardfs.gate.change import PRINCIPAL, Change, Replayed
from wardfs.gate.decision import Baseline, Case, Refuse
from wardfs.gate.in_force import InForce
from wardfs.gate.integrity.tension import Inspector
from wardfs.gate.integrity.threads import Threads
from wardfs.gate.peak_texts import PeakTexts
from wardfs.gate.recent import Recent
from wardfs.gate.rules import leased
from wardfs.gate.sessions import Sessions
from wardfs.gate.standing import StandingApprovals
from wardfs.policy import Rule, Tier
from wardfs.store.catalog import Surface
from wardfs.store.permit import Append, Edit, Remove, Write
from wardfs.store.store import Store
from wardfs.store.texts.history import BASELINE_SPAN
from wardfs.text import visible


class Cases:
    def __init__(
        self,
        store: Store,
        in_force: InForce,
        threads: Threads,
        inspector: Inspector,
        recent: Recent,
        standing: StandingApprovals,
        archives: Archives,
        sessions: Sessions,
    ) -> None:
        self._store, self._in_force = store, in_force
        self._standing, self._archives = standing, archives
        self._sessions, self._peak_texts = sessions, PeakTexts(store)
        self._threads, self._inspector, self._recent = threads, inspector, recent

    def of(self, change: Change, edit: Edit, channel: Channel, *, adopts: bool = False) -> Case:
        """Gather the facts of one edit. With `adopts`, a file in the vault at a new guarded name is
        no stranger."""
        store, policy, path, writer = self._store, self._in_force.policy, edit.path, change.writer
        if not store.tensions.get(path) and (store.catalog.get(path) or not adopts):
            self._inspector.glance(path)
        is_link = store.catalog.is_link(path) or (isinstance(edit, Write) and edit.is_link)
        rule, surface, trouble = (
            policy.rule(path, is_link=True)
            if is_link
            else leased.rule_for(change.authority, policy.rule(path)),
            store.catalog.get(path),
            store.tensions.get(path),
        )
        known = None if self._sessions.has_not_seen(writer, path) else writer.process.seen.get(path)
        source = edit.moved_from if isinstance(edit, Write) and not surface else None
        is_replayed = known is not None and change.making == Replayed(known)
        moved_to = edit.moved_to if isinstance(edit, Remove) else None
        grant = None if trouble else self._standing.covering(writer, edit)
        settings = policy.settings
        counts_moves = settings.allow_moved_lines and rule.keep is not None
        return Case(
            edit,
            rule,
            self._threads.verdict(path, rule, writer.name, channel),
            surface,
            committed=lambda: store.bodies.of(surface).data if surface else b"",
            baselines=lambda: self._baselines(path),
            trouble=trouble.message if trouble else None,
            seen=is_replayed or (surface is not None and known == surface.version),
            is_established=lambda: bool(surface and rule.keep and self._is_established(surface)),
            young=self._recent.is_young(path),
            moves_to=self._rule_for_arrival(moved_to) if moved_to else None,
            invariants=policy.invariants,
            standing=grant.id if grant else None,
            copies=partial(self._archives.copies, change, path) if counts_moves else None,
            archive=lambda: self._archives.place_for(path),
            is_placeholder=rule.tier is Tier.REVIEWED
            and settings.allow_placeholders
            and placeholders.is_made_or_removed(store, edit),
            is_a_rename=bool(
                source
                and rule.keep
                and policy.rule(source).keep
                and not self._recent.is_young(source)
            ),
            allows_same_bytes=settings.allow_same_bytes,
            returns=lambda: settings.allow_approved_texts and brings_back(store, edit),
        )

    def _rule_for_arrival(self, path: str) -> Rule:
        """A name's rule, less its `keep` if a standing approval lets it be rewritten at will."""
        rule = self._in_force.policy.rule(path)
        return replace(rule, keep=None) if self._standing.over(path) else rule

    def _baselines(self, path: str) -> list[Baseline]:
        peaks = self._store.history.baselines(path, self._store.clock())
        return [partial(self._peak_texts.of, peak) for peak in peaks]

    def _is_established(self, surface: Surface) -> bool:
        """Is it as the owner left it, or over a day old? One such version an hour is enough."""
        store, now = self._store, self._store.clock()
        if store.history.has_peak_since(surface.path, now - BASELINE_SPAN // 24):
            return False
        if now - surface.woven > BASELINE_SPAN:
            return True
        made_by = store.ledger.newest(None, surface.seq + 1, 1)
        return bool(made_by) and made_by[0].get("writer") == PRINCIPAL

    def write_ahead_index(self, path: str) -> Refuse | None:
        """Refuses the NAME-shm of a database. SQLite would fail to map it, and not say why."""
        database = self._store.catalog.get(path.removesuffix("-shm"))
        if not (database and path.endswith("-shm")):
            return None
        if not self._store.bodies.of(database).data.startswith(b"SQLite format 3\0"):
            return None
        advice = (
            f"Give the database a name that ends in .sqlite or .db, in place of "
            f"{visible(database.path)}: those are not guarded."
        )
        return Refuse(path, "SQLite's WAL mode cannot work on a guarded file", advice)

    def obstacle(self, change: Change, cases: Sequence[Case]) -> Refuse | None:
        """Refuses a new file that the vault could not take. A move or `apply` clears the way."""
        store = self._store
        for case in () if change.move or change.order == "apply" else cases:
            path = case.edit.path
            if case.surface or not isinstance(case.edit, Write | Append):
                continue
            found = store.vault.lstat(path)
            if store.catalog.names_in(path) or (found and stat.S_ISDIR(found.st_mode)):
                return Refuse(path, "a folder has that name", "Name a file.")
            for folder in paths.folders_of(path):
                found = store.vault.lstat(folder)
                if store.catalog.get(folder) or (found and not stat.S_ISDIR(found.st_mode)):
                    return Refuse(path, f"{visible(folder)} is not a folder", "Use another name.")
        return None
