"""Turns held changes into as few proposals as will lose none of them."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache

from blake3 import blake3

from wardfs.errors import OverLimit, StoreBroken
from wardfs.gate.change import PEER, Change, Conflicted, SaveRef, Writer
from wardfs.gate.decision import Hold
from wardfs.gate.proposals import layering
from wardfs.gate.proposals.bursts import DELETIONS, Burst, Bursts
from wardfs.gate.proposals.fulfilment import Fulfilment
from wardfs.gate.rules import words
from wardfs.policy import Policy
from wardfs.store.events.allowance import Allowance
from wardfs.store.events.ledger import Entry
from wardfs.store.modes import FILE_MODE
from wardfs.store.permit import Append, Edit, Move, Remove, Restat, Write
from wardfs.store.proposals import Closed, Origin, Proposal, Proposed
from wardfs.store.store import Store
from wardfs.store.texts.contents import Base
from wardfs.text import Bytes, counted

_CLOSES = {"approved": "applied", "vetoed": "vetoed", "merged": "merged"}
_COMPARED = 8  # so that a hold costs the same however many proposals wait on the file
_UNRESERVED = 0.9  # a tenth of each limit is reserved, so that a flood cannot crowd out memory
_A_DAY = 10_000  # held changes
_ALL_DELETED = "these files would be deleted"
_ALL_MOVED = "these files would be deleted, or moved to where they are not kept"

Draft = tuple[Proposed, Bytes | None]  # an edit whose text is not stored yet


class Holds:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._windows = store.windows
        self._shown: set[int] = set()
        self._proposals = store.proposals
        self._bursts, self._fulfilment = Bursts(store.clock), Fulfilment(store)
        # A proposal that is superseded or withdrawn leaves the queue, but not the store.
        self._bytes, self._changes = Allowance(store.clock), Allowance(store.clock)

    def hold(self, change: Change, held: Hold, entry: Entry, policy: Policy) -> int:
        """Keep the change, and return its proposal's id. `OverLimit` says why there is no room."""
        drafts = [self._draft(change, edit) for edit in held.edits]
        process, first, limits = change.writer.process, held.edits[0], policy.limits
        under: dict[str, Proposed] = {}
        with self._store.db.transaction():
            before, stored = self._proposals.waiting(), self._store.contents.added
            self._withdraw_removals(change)
            number = self._twin([edit for edit, _ in drafts], held.move, policy)
            is_new = number is None
            if number is None:
                self._withdraw_other_way(change, held)
                if burst := self._burst_for(change, held, policy, drafts):
                    number, under = burst.proposal, self._join(burst, change, held, entry, drafts)
                else:
                    number = self._keep(change, held, entry, drafts)
            else:
                self._repeat(change, number, replace(entry, proposal=number), first.path)
            share = 1 if held.is_memory else _UNRESERVED
            if self._proposals.waiting() > max(before, 1, int(limits.proposals * share)):
                raise OverLimit(f"with {counted(before, 'proposal')} waiting")
            added, most = self._store.contents.added - stored, max(_A_DAY, 10 * limits.proposals)
            if is_new and not (
                self._bytes.take(added, limits.staged_bytes, share)
                and self._changes.take(len(drafts), most, share)
            ):
                raise OverLimit("with so much held already today")
        # Not sooner: the id of a proposal that is rolled back goes to the next one.
        if change.save:
            change.save.proposal = number
        if is_new:
            self._bursts.note(change, held, policy, number, under)
        if is_new and isinstance(first, Remove):
            process.removals[first.path] = number
        return number

    def after_saving(self, change: Change) -> None:
        """Withdraw what the same writer tried on the way to a save that has now passed."""
        if (own := self._own(change)) and not own.repeats:
            self.close(own, "withdrawn", "the same save went on, and passed")
        if change.save:
            change.save.proposal = None
        self._withdraw_removals(change)

    def close_fulfilled(self, landed: Iterable[Edit], by: Writer, policy: Policy) -> None:
        """Close what waits on these files and asks for nothing that they now lack."""
        for edit in landed if policy.settings.tidy_proposals else ():
            for number, proposed in self._proposals.on(edit.path)[:_COMPARED]:
                proposal = self._proposals.get(number)
                if not proposal or proposal.move:
                    continue
                is_own_note = proposal.origin.writer == by.name and policy.rule(edit.path).keep
                if cause := self._fulfilment.cause(proposed, edit, may_overwrite=bool(is_own_note)):
                    self._close_for(proposal, edit.path, "superseded", cause)

    def note_shown(self, number: int) -> None:
        """Let this proposal take no other text from now on, so that its id names what was seen."""
        self._shown.add(number)

    def is_decided(self, save: SaveRef) -> bool:
        """Has the owner approved or rejected what this open file proposed?"""
        proposal = self._proposals.get(save.proposal) if save.proposal else None
        return proposal is not None and proposal.state in ("approved", "rejected", "vetoed")

    def close(
        self,
        proposal: Proposal,
        state: Closed,
        reason: str | None,
        by: Entry | None = None,
        **detail: str,
    ) -> None:
        """Close a proposal, on the record, and its veto window with it."""
        by = by or Entry("proposal")
        if window := self._windows.get(proposal.id):
            close = _CLOSES.get(state, "superseded")
            detail = {"approval_path": window.approval_path, "close": close, **detail}
        entry = replace(
            by,
            event="proposal",
            path=proposal.path,
            decision=state,
            reason=reason,
            proposal=proposal.id,
            detail={**by.detail, **detail},
        )
        with self._store.db.transaction():
            self._proposals.close(proposal.id, state, self._store.clock())
            self._windows.delete(proposal.id)
            self._store.ledger.append(entry)
        if "authorization" in by.detail:
            self._bytes.renew()
            self._changes.renew()

    def _draft(self, change: Change, edit: Edit) -> Draft:
        surface = self._store.catalog.get(edit.path)
        data: Bytes | None = None
        mode = None
        match edit:
            case Write() if edit.is_link or (surface and surface.is_link):
                data, mode = edit.data, edit.meta.mode or FILE_MODE
            case Write():
                # A temp file's own mode is an accident of the route, unless the file is new.
                data, mode = edit.data, None if surface else edit.meta.mode
            case Append():
                data = (self._store.text_of(edit.path) or b"") + edit.data
            case Restat() if surface:
                data, mode = self._store.bodies.of(surface).data, edit.meta.mode
        base = (surface.version, surface.hash) if surface else (None, None)
        if isinstance(change.making, Conflicted):  # so that approving it as it is erases nothing
            version = self._store.history.version(edit.path, change.making.base)
            base = (version.number, version.hash) if version else (None, None)
        return Proposed(
            path=edit.path,
            base_version=base[0],
            base_hash=base[1],
            read_version=change.writer.process.seen.get(edit.path),
            content=None,
            hash=None if data is None else blake3(data).digest(),
            mode=mode,
        ), data

    def _unshared(self, number: int | None) -> Proposal | None:
        """A pending proposal that nobody else has made too, which its writer may still change."""
        proposal = None if number is None else self._proposals.get(number)
        if proposal and proposal.state == "pending" and not proposal.repeats:
            return proposal
        return None

    def _own(self, change: Change) -> Proposal | None:
        """What is pending from the same open file, unless that has been moved since."""
        number = change.save and change.save.proposal
        own = self._proposals.get(number) if number else None
        return own if own and own.state == "pending" and own.path == change.edits[0].path else None

    def _twin(self, edits: list[Proposed], move: Move | None, policy: Policy) -> int | None:
        """The same change, already pending. It may be a part of a burst."""
        alike = [
            {number for number, other in self._proposals.on(edit.path) if _same(edit, other)}
            for edit in edits
        ]
        is_one = len(edits) == 1 and policy.settings.tidy_proposals
        may_be_part = move is None and (is_one or all(not each.hash for each in edits))
        for number in sorted(set.intersection(*alike), reverse=True):
            other = self._proposals.get(number)
            if other and other.move == move and (may_be_part or other.files == len(edits)):
                return number
        return None

    def _repeat(self, change: Change, number: int, entry: Entry, path: str) -> None:
        own = self._own(change)
        if own and own.id == number:
            return
        self._store.repeats.note(entry)
        if change.writer.process.removals.get(path) != number:
            self._proposals.mark_repeated(number)
        if own and not own.repeats:
            self.close(own, "withdrawn", f"it became the same as proposal {number}")

    def _keep(self, change: Change, held: Hold, entry: Entry, drafts: list[Draft]) -> int:
        writer, now, own = change.writer, self._store.clock(), self._own(change)
        if own and own.id in self._shown:
            own = None
        if own and own.repeats:
            earlier = self._proposals.edits(own.id)[0]
            own = own if self._covers(change, earlier, *drafts[0], self._base_of) else None
        path = held.move.source if held.move else posixpath.commonpath([e.path for e in held.edits])
        origin = _origin(writer, entry, held.cause)
        number = own.id if own else self._proposals.open(path, origin, held.move, now)
        replaced = self._proposals.edits(own.id)[0] if own else None
        stored = [self._stored(*each, replaced) for each in drafts]
        self._proposals.put(number, path, origin, stored, now)
        self._log(change, number, entry, drafts)
        return number

    def _burst_for(
        self, change: Change, held: Hold, policy: Policy, drafts: list[Draft]
    ) -> Burst | None:
        """The burst that can take the change, unless its save has a proposal to itself."""
        if (own := self._own(change)) and not own.repeats and own.id not in self._shown:
            return None
        for burst in self._bursts.candidates(change, held, policy):
            proposal = self._proposals.get(burst.proposal)
            is_open = proposal and proposal.state == "pending" and proposal.id not in self._shown
            if is_open and all(_may_replace(self._part(burst, e.path), e) for e, _ in drafts):
                return burst
        return None

    def _part(self, burst: Burst, path: str) -> Proposed | None:
        return dict(self._proposals.on(path)).get(burst.proposal)

    def _join(
        self, burst: Burst, change: Change, held: Hold, entry: Entry, drafts: list[Draft]
    ) -> dict[str, Proposed]:
        """Add the change to a burst. Returns the earlier edits that it was laid over."""
        proposal, under, stored = self._proposals.get(burst.proposal), dict[str, Proposed](), []
        assert proposal
        for made, (edit, data) in zip(held.edits, drafts, strict=True):
            now = self._part(burst, edit.path)
            save, before_it = burst.saves.get(edit.path, (None, None))
            # One open file may be judged many times, and brings all of its text each time.
            is_same_save = save is not None and save is change.save
            earlier = before_it if is_same_save else now
            if now and earlier:
                under[edit.path] = earlier
                edit, data, displaces = layering.over(
                    self._store, change, made, earlier, edit, data
                )
                self._proposals.mark_repeated(proposal.id)
                if displaces and not is_same_save:
                    self._set_aside(proposal, earlier)
            stored.append(self._stored(edit, data, now))
        if proposal.move or proposal.targets or held.move:
            self._proposals.set_targets(proposal.id, self._targets(proposal, held))
        path = posixpath.commonpath([*self._folders(proposal), *(each.path for each in stored)])
        deletes = burst.topic == DELETIONS and isinstance(held.edits[0], Remove)
        moves = held.move or proposal.move or proposal.origin.reason == _ALL_MOVED
        cause = (_ALL_MOVED if moves else _ALL_DELETED) if deletes else held.cause
        origin = _origin(change.writer, entry, cause)
        self._proposals.put(proposal.id, path, origin, stored, self._store.clock())
        self._log(change, proposal.id, entry, drafts)
        return under

    def _folders(self, burst: Proposal) -> list[str]:
        return (
            [each.path for each in self._proposals.edits(burst.id)] if burst.move else [burst.path]
        )

    def _targets(self, burst: Proposal, held: Hold) -> dict[str, str]:
        """The burst's moves to free names, with this one. Any other move is just its two edits."""
        targets = dict(burst.targets)
        if burst.move and burst.files == 1:
            targets[burst.move.source] = burst.move.target
        for edit in held.edits:
            targets.pop(edit.path, None)
        if held.move and len(held.edits) == 1:
            targets[held.move.source] = held.move.target
        return targets

    def _set_aside(self, burst: Proposal, edit: Proposed) -> None:
        """Keep a text that a later one displaces from its burst, as a closed proposal."""
        now = self._store.clock()
        number = self._proposals.open(edit.path, burst.origin, None, now)
        self._proposals.put(number, edit.path, burst.origin, [edit], now)
        cause = f"its writer put another text in its place, in proposal {burst.id}"
        self.close(replace(burst, id=number, path=edit.path), "superseded", cause)

    def _log(self, change: Change, number: int, entry: Entry, drafts: list[Draft]) -> None:
        """Record each held edit, and close the older proposals that it has all of."""
        for edit, data in drafts:
            digest = edit.hash.hex() if edit.hash else None
            self._store.ledger.append(replace(entry, path=edit.path, proposal=number, hash=digest))
            if data is not None:
                self._supersede(change, number, edit, data)

    def _stored(self, edit: Proposed, data: Bytes | None, earlier: Proposed | None) -> Proposed:
        if data is None:
            return edit
        base = None
        if earlier and earlier.content is not None:
            base = Base(earlier.content, self._proposals.read(earlier) or b"")
        elif (surface := self._store.catalog.get(edit.path)) and not self._store.tensions.get(
            edit.path
        ):
            base = Base(surface.content, self._store.bodies.of(surface).data)
        return edit._replace(content=self._store.contents.add(data, base))

    def _supersede(self, change: Change, number: int, edit: Proposed, data: Bytes) -> None:
        base_of = lru_cache(1)(self._base_of)
        for other, older in self._proposals.on(edit.path)[:_COMPARED]:
            proposal = self._proposals.get(other)
            if other >= number or not proposal or proposal.files > 1 or proposal.move:
                continue
            writers = {proposal.origin.writer, change.writer.name}
            if len(writers) > 1 and any(name.startswith(PEER) for name in writers):
                continue  # a peer's text and another's are each for the principal to decide
            if self._covers(change, older, edit, data, base_of):
                self.close(proposal, "superseded", f"proposal {number} has all that it added")
                self._proposals.mark_repeated(number)

    def _base_of(self, path: str, version: int | None) -> words.Counted:
        return words.Counted(self._store.history.text(path, version) or b"")

    def _covers(
        self,
        change: Change,
        older: Proposed,
        edit: Proposed,
        data: Bytes | None,
        base_of: Callable[[str, int | None], words.Counted],
    ) -> bool:
        if data is None or edit.hash == edit.base_hash:
            return False
        if older.base_hash and older.mode not in (None, edit.mode):
            return False
        try:
            text = self._proposals.read(older)
            base = base_of(edit.path, older.base_version)
        except StoreBroken:
            return False  # damage to an old proposal is no reason to lose a new one
        appends = isinstance(change.edits[0], Append) or (change.save and change.save.append_held)
        return text is not None and words.holds_additions(base, text, data, appended=bool(appends))

    def _withdraw_removals(self, change: Change) -> None:
        """Withdraw the held removal of each file that is now saved, as editors save so."""
        for edit in change.edits:
            if isinstance(edit, Write | Append):
                self._withdraw_removal(change, edit.path, "the same process then saved the file")

    def _withdraw_other_way(self, change: Change, held: Hold) -> None:
        first = held.edits[0]
        if isinstance(first, Remove) and (not held.move or held.move.source == first.path):
            self._withdraw_removal(change, first.path, "the same process then tried another way")

    def _withdraw_removal(self, change: Change, path: str, reason: str) -> None:
        proposal = self._unshared(change.writer.process.removals.pop(path, None))
        if proposal and proposal.move:
            if proposal.move.source == path:
                self.close(proposal, "withdrawn", reason)
        elif (
            proposal and (part := dict(self._proposals.on(path)).get(proposal.id)) and not part.hash
        ):
            self._close_for(proposal, path, "withdrawn", reason)

    def _close_for(self, proposal: Proposal, path: str, state: Closed, reason: str) -> None:
        """Take a file out of a proposal, or close the proposal if it has no other."""
        if proposal.files == 1:
            self.close(proposal, state, reason)
            return
        entry = Entry("proposal", path=path, decision="withdrawn", reason=reason)
        with self._store.db.transaction():
            self._proposals.take_out(proposal.id, path)
            self._store.ledger.append(replace(entry, proposal=proposal.id))


def _origin(writer: Writer, entry: Entry, cause: str) -> Origin:
    return Origin(writer.name, writer.chain, str(entry.channel), cause, writer.uid, writer.gid)


def _may_replace(earlier: Proposed | None, edit: Proposed) -> bool:
    """A deletion never takes a text's place: Node's `copyFile` deletes after a failed copy."""
    if earlier is None:
        return True
    return earlier.base_hash == edit.base_hash and (edit.hash is not None or earlier.hash is None)


def _same(one: Proposed, other: Proposed) -> bool:
    if (one.base_hash, one.hash) != (other.base_hash, other.hash):
        return False
    return one.base_hash is None or one.mode == other.mode
