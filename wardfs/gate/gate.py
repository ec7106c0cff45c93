"""The one way in: gathers the facts, has them decided, and carries the decision out."""

import logging
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NoReturn

from coven_threads import Channel, Snapped
from wardfs import paths
from wardfs.errors import DiskFull, Held, OverLimit, StoreBroken, Unwritable, WardError
from wardfs.gate import admission
from wardfs.gate.change import PRINCIPAL, Change, Conflicted, Replayed, SaveRef, Unfinished, Writer
from wardfs.gate.decision import Case, Hold, Refuse
from wardfs.gate.integrity import strands
from wardfs.gate.integrity.tension import Inspector
from wardfs.gate.integrity.threads import Threads
from wardfs.gate.notices import Notices
from wardfs.gate.proposals import veto_windows
from wardfs.gate.proposals.holds import Holds
from wardfs.gate.recent import Recent
from wardfs.gate.rules import tiers
from wardfs.gate.rules.decide import decide, entry_for
from wardfs.gate.rules.keep import Baseline
from wardfs.gate.writers import Naming
from wardfs.policy import POLICY_FILE, Policy, Tier, load
from wardfs.store.catalog import Surface
from wardfs.store.commit import event_of
from wardfs.store.history import BASELINE_SPAN
from wardfs.store.parcel import Delivery
from wardfs.store.permit import Append, Edit, Permit, Remove, Write
from wardfs.store.store import Store
from wardfs.store.windows import Windows
from wardfs.text import size, visible

log = logging.getLogger(__name__)


class Gate:
    def __init__(self, store: Store, first_policy: Policy | None = None) -> None:
        """`first_policy` is for a new store. After that, the committed one is in force."""
        self.store = store
        self.channel = Channel.MUTATION
        self.notices = Notices(store)
        self.naming = Naming(store, lambda: self.policy)
        self.threads = Threads(store)
        self.windows = Windows(store.db)
        self.holds = Holds(store, self.windows)
        self.inspector = Inspector(self)
        self.on_unsettled: Callable[[], None] = lambda: None
        self.on_window: Callable[[], None] = lambda: None
        self._recent = Recent(store)
        with store.suspected():
            Delivery(store).finish()
            self.policy = first_policy or self._committed_policy()

    def submit(
        self, change: Change, along: Callable[[], None] | None = None, policy: Policy | None = None
    ) -> Permit:
        """Commit the change, or raise `Held` or `Refused`.

        `along` runs inside the commit. `policy` is the one that the change brings into force.
        """
        try:
            return self._submit(change, along, policy)
        except (DiskFull, Unwritable, StoreBroken) as error:
            told = f"{visible(change.edits[0].path)} was not changed. {error}"
            self.notices.add(told, change.writer)
            raise

    def _submit(
        self, change: Change, along: Callable[[], None] | None, policy: Policy | None
    ) -> Permit:
        event = change.event or event_of(change.edits[0])
        if event == "delete" and change.move:
            event = "move"
        channel = self._channel_of(change)
        cases, decision = self._decide(change, channel, policy or self.policy)
        if isinstance(decision, Refuse):
            self.refuse(change.writer, event, decision, channel)
        if isinstance(decision, Hold):
            self._hold(change, event, decision, channel)
        self._commit(change, decision, along)
        old, self.policy = self.policy, policy or self.policy
        self._recent.note(change, cases)
        if any(isinstance(edit, Write) and edit.path == POLICY_FILE for edit in decision.edits):
            with _afterthought():
                admission.log_state(self, change.writer)
                veto_windows.reconsider(self, old)
        return decision

    def _decide(
        self, change: Change, channel: Channel, policy: Policy
    ) -> tuple[list[Case], Permit | Hold | Refuse]:
        cases = [self._case(change.writer, edit, change.adopts, channel) for edit in change.edits]
        if isinstance(making := change.making, Replayed):
            seen = change.writer.process.seen
            cases = [replace(c, seen=c.seen or seen.get(c.edit.path) == making.base) for c in cases]
        return cases, self._obstacle(change, cases) or decide(change, cases, channel, policy.limits)

    def would_land(self, change: Change) -> bool:
        """Asks without submitting, so nothing is held, refused or recorded."""
        return isinstance(self._decide(change, self._channel_of(change), self.policy)[1], Permit)

    def note_close(self, path: str, save: SaveRef) -> None:
        self._recent.note_close(path, save)

    def explain(self, writer: Writer, path: str, what: str) -> None:
        """Tell the familiar why a call that changes nothing has failed."""
        self.notices.add(f"{visible(path)} {what}", writer)

    def admit(self, writer: Writer, path: str) -> bool:
        """May this name be opened for writing? True if an empty file would then land."""
        case = self._case(writer, Write(path, b""))
        if refusal := tiers.at_open(case) or self._write_ahead_index(path):
            self.refuse(writer, "write", refusal)
        return case.rule.tier is Tier.LOGGED and not case.trouble

    def check_staging(self, writer: Writer, path: str | None, end: int, staged: int) -> None:
        """Before a handle takes bytes that are judged later. `path` is None once it is deleted."""
        limits, name = self.policy.limits, path or "a deleted file"
        trouble = self.store.tensions.get(path) if path else None
        if trouble and isinstance(trouble.tension, Snapped):
            self.refuse(writer, "write", tiers.snapped(name, trouble.message))
        if refusal := tiers.over_limit(name, end, limits):
            self.refuse(writer, "write", refusal)
        if staged > limits.staged_bytes:
            cause = f"over {size(limits.staged_bytes)} of writes are waiting to be closed"
            self.refuse(writer, "write", Refuse(name, cause, "Close some files.", OverLimit))

    def refuse(
        self, writer: Writer, event: str, refusal: Refuse, channel: Channel | None = None
    ) -> NoReturn:
        message = f"{visible(refusal.path)} was not changed: {refusal.cause}.\n{refusal.advice}"
        self.note_refusal(writer, event, refusal.path, refusal.cause, message.strip(), channel)
        raise refusal.error(message.strip())

    def note_refusal(
        self,
        writer: Writer,
        event: str,
        path: str,
        cause: str,
        told: str,
        channel: Channel | None = None,
    ) -> None:
        """A refusal stands even if the ledger cannot take it."""
        entry = entry_for(Change((), writer), event, channel or self.channel, "refused", cause)
        try:
            self.store.repeats.note(replace(entry, path=path or None))
        except WardError as error:
            log.error("A refusal could not be recorded: %s", error)
        if not writer.is_principal:
            self.notices.add(told, writer)
        self.on_unsettled()

    def is_planted(self, path: str, found: os.stat_result) -> bool:
        """Could this not have come to stand at `path` through the gate?"""
        if stat.S_ISDIR(found.st_mode) or self.store.catalog.get(path):
            return False
        if stat.S_ISLNK(found.st_mode) and self.policy.leads_to_surface(path):
            return True
        return self.policy.rule(path).guarded

    def _committed_policy(self) -> Policy:
        self.inspector.inspect(POLICY_FILE)
        if (surface := self.store.catalog.get(POLICY_FILE)) is None:
            raise self.store.db.failure("it holds no policy")
        data = strands.last_trusted(self.store, surface)
        return load(data, max_bytes=len(data))

    def _channel_of(self, change: Change) -> Channel:
        """Neither a proposal nor an addition can lose a word, so Deliberate loosens no window."""
        if change.writer.is_principal:
            return Channel.MUTATION if self.channel is Channel.FORCED else self.channel
        edit, is_meant = change.edits[0], change.writer.process.means == change.edits[0].path
        is_new = isinstance(edit, Write) and not self.store.catalog.get(edit.path)
        adds = len(change.edits) == 1 and (isinstance(edit, Append) or is_new)
        return Channel.DELIBERATE if change.proposed_for or (is_meant and adds) else self.channel

    def _case(
        self, writer: Writer, edit: Edit, adopts: bool = False, channel: Channel | None = None
    ) -> Case:
        store, path = self.store, edit.path
        self.naming.note(writer)
        if not store.tensions.get(path) and (store.catalog.get(path) or not adopts):
            self.inspector.glance(path)
        rule, surface, trouble = (
            self.policy.rule(path),
            store.catalog.get(path),
            store.tensions.get(path),
        )
        moved_to = edit.moved_to if isinstance(edit, Remove) else None
        return Case(
            edit,
            rule,
            self.threads.verdict(path, rule, writer.name, channel or self.channel),
            surface,
            committed=lambda: store.bodies.of(surface).data if surface else b"",
            baselines=lambda: self._baselines(path),
            trouble=trouble.message if trouble else None,
            seen=surface is not None and writer.process.seen.get(path) == surface.version,
            is_established=lambda: bool(surface and rule.keep and self._is_established(surface)),
            young=self._recent.is_young(path),
            moves_to=self.policy.rule(moved_to) if moved_to else None,
            invariants=self.policy.invariants,
        )

    def _baselines(self, path: str) -> list[Baseline]:
        peaks = self.store.history.baselines(path, self.store.clock())
        return [partial(self.store.contents.load, peak.content) for peak in peaks]

    def _is_established(self, surface: Surface) -> bool:
        """Is it as the owner left it, or over a day old? One such version an hour is enough."""
        store, now = self.store, self.store.clock()
        if store.history.has_peak_since(surface.path, now - BASELINE_SPAN // 24):
            return False
        if now - surface.woven > BASELINE_SPAN:
            return True
        made_by = store.ledger.newest(None, surface.seq + 1, 1)
        return bool(made_by) and made_by[0].get("writer") == PRINCIPAL

    def _write_ahead_index(self, path: str) -> Refuse | None:
        """SQLite maps NAME-shm for sharing, which fails on a surface, and says only "I/O error"."""
        database = self.store.catalog.get(path.removesuffix("-shm"))
        if not (database and path.endswith("-shm")):
            return None
        if not self.store.bodies.of(database).data.startswith(b"SQLite format 3\0"):
            return None
        advice = (
            f"Give the database a name that ends in .sqlite or .db, in place of "
            f"{visible(database.path)}: those are not guarded."
        )
        return Refuse(path, "SQLite's WAL mode cannot work on a guarded file", advice)

    def _obstacle(self, change: Change, cases: Sequence[Case]) -> Refuse | None:
        """The vault must be able to take a new file, or it could never catch up."""
        store = self.store
        for case in () if change.move or change.clears_way else cases:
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

    def _commit(self, change: Change, permit: Permit, along: Callable[[], None] | None) -> None:
        def also() -> None:
            self.holds.after_saving(change)
            for edit in change.edits if change.sets_tension else ():
                self.store.tensions.delete(edit.path)
            if along:
                along()

        try:
            self.store.commit(permit, also)
        finally:
            self.on_unsettled()
        for edit in change.edits if change.sets_tension else ():
            self.store.tensions.drop(edit.path)

    def _hold(self, change: Change, event: str, held: Hold, channel: Channel) -> NoReturn:
        entry = replace(entry_for(change, event, channel, "held", held.cause), path=held.path)
        try:
            number = self.holds.hold(change, held, entry, self.policy.limits)
        except OverLimit as why:
            cause = f"{held.cause}, and {why} there is no room for another"
            advice = "Your text was not kept. The owner must go through `wardfs proposals` first."
            self.refuse(change.writer, event, Refuse(held.path, cause, advice, OverLimit), channel)
        advice = held.advice
        with _afterthought():
            if isinstance(change.making, Conflicted | Unfinished):
                veto_windows.forgo(self, number)
            elif window := veto_windows.consider(self, number):
                hours = max(0, window.seconds_left) / 3600
                advice = f"It lands in {round(hours, 1):g} h, unless the owner rejects it."
        has_text = isinstance(held.edits[0], Write | Append)
        message = (
            f"{visible(held.path)} was not changed: {held.cause}.\n"
            f"Your {'text' if has_text else 'change'} is kept as proposal {number}. {advice}"
        ).strip()
        self.notices.add(message, change.writer)
        self.on_unsettled()
        raise Held(message, number)


@contextmanager
def _afterthought() -> Iterator[None]:
    """For what follows a commit or a hold, which stands whatever comes of this."""
    try:
        yield
    except WardError as error:
        log.error("%s", error)
