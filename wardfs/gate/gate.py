"""The one way in: gathers the facts, has them decided, and carries the decision out."""

import time
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn, cast

from coven_threads import Channel, Snapped
from wardfs import meanwhile
from wardfs.errors import DiskFull, Held, OverLimit, Refused, StoreBroken, Unwritable
from wardfs.gate import adoption
from wardfs.gate.archives import Archives
from wardfs.gate.authority import Familiar, Peer
from wardfs.gate.cases import Cases
from wardfs.gate.change import Change, Conflicted, Proposing, SaveRef, Unfinished, Writer
from wardfs.gate.counters import Counters
from wardfs.gate.decision import Case, Hold, Refuse
from wardfs.gate.free_files import FreeFiles
from wardfs.gate.in_force import InForce
from wardfs.gate.integrity import strands
from wardfs.gate.integrity.tension import Inspector
from wardfs.gate.integrity.threads import Threads
from wardfs.gate.landed import Landed
from wardfs.gate.leases.book import Leases
from wardfs.gate.notices import Notices
from wardfs.gate.proposals import journals, veto_windows
from wardfs.gate.proposals.holds import Holds
from wardfs.gate.recent import Recent
from wardfs.gate.rules import passkey_limits, tiers
from wardfs.gate.rules.decide import decide
from wardfs.gate.rules.moved_lines import ARCHIVED_IN
from wardfs.gate.rules.screening import FLAGS
from wardfs.gate.sessions import Sessions
from wardfs.gate.standing import StandingApprovals
from wardfs.gate.tree import Tree
from wardfs.gate.whole_skills import putting_back
from wardfs.gate.writers import Writers
from wardfs.policy import POLICY_FILE, Policy, Tier, load
from wardfs.secrets import masked
from wardfs.store.commit import Commit
from wardfs.store.failures import logged
from wardfs.store.parcel import Delivery
from wardfs.store.permit import Append, Edit, Permit, Remove, Write, event_of
from wardfs.store.refused_texts import REFUSED_TEXT, RefusedTexts
from wardfs.store.store import Store
from wardfs.text import size, visible

_FOUNDING = ("adopt", "import")  # orders that come before there is a policy to replace
_MERGED_SOON = (
    "In a minute its new lines will be appended to the file, and the old ones stay, so there is "
    "no need to try again. To add to this file, append to it."
)


class Gate:
    def __init__(
        self, store: Store, first_policy: Policy | None = None, channel: Channel = Channel.MUTATION
    ) -> None:
        """Open the gate under the committed policy or, for a new store, under `first_policy`."""
        self._store = store
        self._in_force = in_force = InForce(channel)
        self._recent = self.recent = Recent(store)
        self.counters = Counters()
        self.notices = Notices(store)
        self.writers = Writers(store, lambda: in_force.policy)
        self.leases = Leases(store, self.writers, self._recent)
        self.threads = Threads(store)
        self.tree = Tree(store, in_force)
        self.holds = Holds(store)
        self.inspector = Inspector(store, self.threads, in_force)
        self.standing = standing = StandingApprovals(store, in_force)
        self.archives = Archives(store, in_force, standing)
        self.sessions = Sessions(store)
        self.free_files = FreeFiles(store, self.sessions)
        self._refused_texts = RefusedTexts(store)
        facts = self.threads, self.inspector, self._recent, standing, self.archives, self.sessions
        self._cases = Cases(store, in_force, *facts)
        self.unannounced: list[Landed] = []  # what has landed with no call through the mount
        self.on_unsettled: Callable[[], None] = lambda: None
        self.on_window: Callable[[], None] = lambda: None
        with store.suspected():
            Delivery(store).finish()
            in_force.policy = first_policy or self._committed_policy()

    @property
    def policy(self) -> Policy:
        return self._in_force.policy

    @property
    def channel(self) -> Channel:
        return self._in_force.channel

    def note_compactions(self, *, any_open: bool) -> None:
        """Set the channel. During a compaction it is Forced, on which no word may be lost."""
        self._in_force.channel = Channel.FORCED if any_open else Channel.MUTATION

    def submit(
        self,
        change: Change,
        along: Callable[[], None] | None = None,
        outdated: Set[str] = frozenset(),
    ) -> Permit:
        """Commit the change, with all that a new ward.toml brings, or raise `Held` or `Refused`.

        `along` runs inside the commit. The free files in `outdated` are about to be replaced or
        removed, and so a new policy does not adopt them.
        """
        began = time.perf_counter()
        change, policy = self._with_policy(self._attributed(change), outdated)
        try:
            with meanwhile.reads_served(but=_reach(change)):
                permit = self._submit(change, along, policy)
        except (DiskFull, Unwritable, StoreBroken) as error:
            self.counters.failed += 1
            told = f"{visible(change.edits[0].path)} was not changed. {error}"
            self.notices.add(told, change.writer)
            raise
        except Held as held:
            self.counters.held += 1
            with logged("The deletion is held, but the rest of its skill could not be put back"):
                self._keep_skill_whole(change, held.proposal)
            raise
        self.counters.note_commit(time.perf_counter() - began)
        return permit

    def _attributed(self, change: Change) -> Change:
        """The change with the lease and the session that its writer has at this moment."""
        change = self.leases.applied(change)
        writer = change.writer if change.order else self.sessions.labelled(change.writer)
        return change if writer is change.writer else replace(change, writer=writer)

    def _with_policy(self, change: Change, outdated: Set[str]) -> tuple[Change, Policy]:
        """The policy that the change would leave in force, and the change with what that adopts.

        ward.toml is always protected, so the text of a familiar or a peer is not even read.
        """
        old, edit = self.policy, policy_edit(change.edits)
        if not edit or isinstance(change.authority, Familiar | Peer) or change.order in _FOUNDING:
            return change, old
        new = load(edit.data, max_bytes=old.limits.policy_bytes)
        edited = {each.path for each in change.edits}
        further = adoption.under(self._store, self.inspector, old, new, edited, outdated)
        return replace(change, edits=(*change.edits, *further)), new

    def _submit(self, change: Change, along: Callable[[], None] | None, policy: Policy) -> Permit:
        old, event, channel = self.policy, _event_of(change), self._channel_of(change)
        cases, decision = self._decide(change, channel, policy)
        if isinstance(decision, Refuse):
            self.refuse(
                change.writer, event, decision, channel, self._keep_refused(change, decision)
            )
        self.free_files.note_guarded(change.writer)
        if isinstance(decision, Hold):
            self._hold(change, event, decision, channel)
        self._commit(change, decision, along)
        self._in_force.policy = policy
        self._recent.note(change, cases)
        for path, detail in decision.details.items():
            self.sessions.note_write(change.writer, path)
            for note in cast(list[str], detail.get(ARCHIVED_IN, ())):
                self._recent.come_of_age(note)
        for path, causes in decision.flagged.items():
            self.notices.flag(path, causes, change.writer)
        with logged("The change has landed, but the proposals that it fulfils could not be closed"):
            self.holds.close_fulfilled(decision.edits, change.writer, policy)
        if policy_edit(decision.edits):
            with logged("The new policy is in force, but could not be followed up"):
                self.log_policy(change.writer)
                veto_windows.reconsider(self._store, policy, old)
            self.on_window()
        return decision

    def _keep_refused(self, change: Change, refusal: Refuse) -> Mapping[str, object]:
        """Store the text of a refused change, for the owner to see. Returns what names it."""
        edit = next((each for each in change.edits if each.path == refusal.path), None)
        if change.writer.is_principal or not isinstance(edit, Write | Append) or not edit.data:
            return {}
        with logged("A refused text could not be kept"):
            before = self._store.trusted_text_of(edit.path) if isinstance(edit, Append) else None
            if said := self._refused_texts.keep(edit.path, bytes(before or b"") + edit.data):
                return {REFUSED_TEXT: said}
        return {}

    def _decide(
        self, change: Change, channel: Channel, policy: Policy
    ) -> tuple[list[Case], Permit | Hold | Refuse]:
        self.writers.note(change.writer)
        adopts = policy is not self.policy or change.order in _FOUNDING
        cases = [self._cases.of(change, edit, channel, adopts=adopts) for edit in change.edits]
        obstacle = self._cases.obstacle(change, cases)
        obstacle = obstacle or passkey_limits.refusal(change, cases, self._store.history.had)
        return cases, obstacle or decide(change, cases, channel, policy.limits)

    def would_land(self, change: Change) -> bool:
        """Judge without submitting, so that nothing is held, refused or recorded."""
        change = self._attributed(change)
        with meanwhile.reads_served(but=_reach(change)):
            _, decision = self._decide(change, self._channel_of(change), self.policy)
        return isinstance(decision, Permit)

    def log_policy(self, by: Writer) -> int:
        """Put the policy in force on the record. That hashes the weave, which takes time."""
        store = self._store
        return store.ledger.append(adoption.policy_entry(store, self.threads, self._in_force, by))

    def note_close(self, path: str, save: SaveRef) -> None:
        self._recent.note_close(path, save)

    def admit(self, writer: Writer, path: str) -> bool:
        """Refuse a name that may not be opened for writing. True if an empty file would land."""
        writer = self.leases.acting(writer, [path])
        self.writers.note(writer)
        empty = Write(path, b"")
        case = self._cases.of(Change((empty,), writer), empty, self.channel)
        if refusal := tiers.at_open(case) or self._cases.write_ahead_index(path):
            self.refuse(writer, "write", refusal)
        return case.rule.tier is Tier.LOGGED and not case.trouble

    def check_staging(self, writer: Writer, path: str | None, end: int, staged: int) -> None:
        """Refuse bytes that an open file may not even stage. `path` is None once it is deleted."""
        limits, name = self.policy.limits, path or "a deleted file"
        trouble = self._store.tensions.get(path) if path else None
        if trouble and isinstance(trouble.tension, Snapped):
            self.refuse(writer, "write", tiers.snapped(name, trouble.message))
        if refusal := tiers.over_limit(name, end, limits):
            self.refuse(writer, "write", refusal)
        if staged > limits.staged_bytes:
            cause = f"over {size(limits.staged_bytes)} of writes are waiting to be closed"
            self.refuse(writer, "write", Refuse(name, cause, "Close some files.", OverLimit))

    def refuse(
        self,
        writer: Writer,
        event: str,
        refusal: Refuse,
        channel: Channel | None = None,
        detail: Mapping[str, object] | None = None,
    ) -> NoReturn:
        message = f"{visible(refusal.path)} was not changed: {refusal.cause}.\n{refusal.advice}"
        self.note_refusal(
            writer, event, refusal.path, refusal.cause, message.strip(), channel, detail
        )
        raise refusal.error(message.strip())

    def note_refusal(
        self,
        writer: Writer,
        event: str,
        path: str,
        cause: str,
        told: str,
        channel: Channel | None = None,
        detail: Mapping[str, object] | None = None,
    ) -> None:
        """Record a refusal, and tell the familiar. It stands even if the ledger cannot take it."""
        self.counters.refused += 1
        on, writer = channel or self.channel, self.sessions.labelled(writer)
        entry = writer.entry(event, "refused", masked(cause), on, path=path or None)
        entry = replace(entry, detail={**entry.detail, **detail}) if detail else entry
        with logged("A refusal could not be recorded"):
            self._store.repeats.note(entry)
        if not writer.is_principal:
            self.notices.add(told, writer)
        self.on_unsettled()

    def _committed_policy(self) -> Policy:
        self.inspector.inspect(POLICY_FILE)
        if (surface := self._store.catalog.get(POLICY_FILE)) is None:
            raise self._store.db.failure("it holds no policy")
        data = strands.last_trusted(self._store, surface)
        return load(data, max_bytes=len(data))

    def _channel_of(self, change: Change) -> Channel:
        """The channel to judge it on. What is Deliberate can lose no word, even in a compaction."""
        if change.writer.is_principal:
            return Channel.MUTATION if self.channel is Channel.FORCED else self.channel
        edit, is_meant = change.edits[0], change.writer.process.means == change.edits[0].path
        is_new = isinstance(edit, Write) and not self._store.catalog.get(edit.path)
        adds = len(change.edits) == 1 and (isinstance(edit, Append) or is_new)
        is_deliberate = isinstance(change.intent, Proposing) or (is_meant and adds)
        return Channel.DELIBERATE if is_deliberate else self.channel

    def _commit(self, change: Change, permit: Permit, along: Callable[[], None] | None) -> None:
        def also() -> None:
            self.holds.after_saving(change)
            for edit in change.edits if change.mends else ():
                self._store.tensions.delete(edit.path)
            if along:
                along()

        try:
            Commit(self._store, permit).run(also)
        finally:
            self.on_unsettled()
        for edit in change.edits if change.mends else ():
            self._store.tensions.drop(edit.path)

    def _hold(self, change: Change, event: str, held: Hold, channel: Channel) -> NoReturn:
        held = replace(held, cause=masked(held.cause))
        entry = replace(change.entry(event, "held", channel, held.cause), path=held.path)
        if held.flags:
            entry = replace(entry, detail={**entry.detail, FLAGS: [x.kind for x in held.flags]})
        try:
            number = self.holds.hold(change, held, entry, self.policy)
        except OverLimit as why:
            cause = f"{held.cause}, and {why} there is no room for another"
            advice = "Your text was not kept. The owner must go through `wardfs proposals` first."
            self.refuse(change.writer, event, Refuse(held.path, cause, advice, OverLimit), channel)
        advice = held.advice
        with logged("The change is held, but its veto window could not be settled"):
            if held.is_loss and self._merges_by_itself(number):
                self.on_window()
                advice = _MERGED_SOON
            elif isinstance(change.making, Conflicted | Unfinished):
                veto_windows.forgo(self._store, number)
            elif window := veto_windows.consider(self._store, self.policy, number):
                self.on_window()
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

    def _merges_by_itself(self, number: int) -> bool:
        """Start the wait of a journal's proposal, if its new lines would land as things stand."""
        proposal = self._store.proposals.get(number)
        if not proposal or not self.policy.rule(proposal.path).journal:
            return False
        merge = journals.merging(self._store, self.policy, proposal)
        if merge is None or (merge.edits and not self.would_land(merge)):
            return False
        journals.open_window(self._store, proposal)
        return True

    def _keep_skill_whole(self, change: Change, proposal: int) -> None:
        """After the held deletion of a skill, bring back what went under its standing approval."""
        edit = change.edits[0]
        grant = self.standing.over(edit.path) if isinstance(edit, Remove) else None
        if not grant or change.move or not self.standing.ends(skill := grant.scope.path, edit):
            return
        back = (
            None
            if self.standing.is_doomed(skill)
            else putting_back(self._store, skill, change.writer)
        )
        self.standing.note_doom(skill, proposal)
        if back and self.would_land(back):
            restored = [each.path for each in self.submit(back).edits]
            self.unannounced.append(Landed(created=restored))
            self.on_window()
            with suppress(Held, Refused):
                self.submit(Change(tuple(map(Remove, restored)), change.writer))


def policy_edit(edits: Iterable[Edit]) -> Write | None:
    """The edit that writes ward.toml, if there is one."""
    return next((e for e in edits if e.path == POLICY_FILE and isinstance(e, Write)), None)


def _reach(change: Change) -> list[str]:
    """The files and folders whose look may depend on the change. For a policy, that is all."""
    if policy_edit(change.edits):
        return [""]
    moved = [change.move.source, change.move.target] if change.move else []
    return [*moved, *(edit.path for edit in change.edits)]


def _event_of(change: Change) -> str:
    """What the ledger calls it, if it is held or refused."""
    if isinstance(change.authority, Peer):
        return "suggest"
    event = change.order or event_of(change.edits[0])
    return "move" if event == "delete" and change.move else event
