"""Makes a digest: the events since a time, the lines that they changed, and what waits."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from wardfs.errors import StoreBroken
from wardfs.gate.gate import Gate
from wardfs.gate.proposals import approval_paths
from wardfs.messages import digest, timestamp
from wardfs.operations.call import Call, Done, Steps
from wardfs.operations.digest import erasing, lines
from wardfs.operations.digest.events import WARD, Run, Tally
from wardfs.operations.digest.lines import Difference
from wardfs.operations.history import past
from wardfs.operations.review.proposals import action_of
from wardfs.operations.weave import tension_of
from wardfs.policy import Policy, Tier
from wardfs.secrets import masked
from wardfs.steps import Work
from wardfs.store.events import recent
from wardfs.store.events.ledger import Event
from wardfs.store.proposals import Proposal
from wardfs.store.store import Store

_LARGEST = 1 << 20  # bytes of a text that is compared, less those that it only had added to
_IN_ALL = 32 << 20  # bytes that are compared for one digest
_MOST_LINES = 200  # of one kind, from one file
_LONGEST_LINE = 1000
_LATEST = (1 << 63) - 1  # that SQLite takes
_MOST_READ = 50  # proposals
_PROSE = (".md", ".markdown", ".txt")


def take(call: Call, query: digest.TakeDigest) -> Steps:
    gathering = Gathering(call.store, call.gate, call.record.directory, query.since, query.until)
    yield from ((0, 0) for _ in gathering.work())
    return Done(gathering.result)


class Gathering:
    result: digest.Digest

    def __init__(
        self, store: Store, gate: Gate, directory: Path, since: int, until: int | None = None
    ) -> None:
        self._store, self._gate, self._directory = store, gate, directory
        self._tally = Tally()
        self._room = _IN_ALL
        self._since, self._until = min(max(0, since), _LATEST), until

    def work(self) -> Work[None]:
        store, tally, now = self._store, self._tally, self._store.clock()
        until = now if self._until is None else min(max(0, self._until), now)
        yield from self._gate.inspector.sweep(deep=False)
        yield from self._read_ledger()
        for path, _ in store.tensions.items():  # however long ago it happened
            tally.flags[path, tension_of(store, path).lower()] = None
        differences, policy = {}, self._gate.policy
        for path in sorted(tally.runs, key=lambda each: _rank(policy, each)):
            if _is_note(policy, path) and (found := (yield from self._compare(path))):
                differences[path] = found
        moved = _take_moved(differences)
        reworded = {path: each.take_reworded() for path, each in differences.items()}
        waiting = []
        for number, proposal in enumerate(store.proposals.pending()):
            waiting.append(self._waiting(proposal, is_read=number < _MOST_READ))
            yield
        deleted = {path for path, runs in tally.runs.items() if not runs[-1].after}
        self.result = digest.Digest(
            directory=str(self._directory),
            since=timestamp(min(self._since, until)),
            until=timestamp(until),
            learnt=[_listed(p, d.gained) for p, d in differences.items() if d.gained],
            changed=[_reworded(path, pairs) for path, pairs in reworded.items() if pairs],
            lost=[_listed(p, d.lost, p in deleted) for p, d in differences.items() if d.lost],
            moved=[_listed(path, found) for path, found in moved.items()],
            other_files=sorted(tally.runs.keys() - differences.keys()),
            your_files=list(tally.yours),
            leased_files=list(tally.leased),
            standing_given=list(tally.granted),
            settled=[
                digest.Settled(path=path, how=how, count=count)
                for (path, how), count in tally.settled.items()
            ],
            refused=sorted(tally.refused.values(), key=lambda each: -each.count),
            flags=[digest.Flag(path=path, kind=kind) for path, kind in tally.flags],
            waiting=waiting,
            secrets=[
                digest.Secret(path=path, erase=command)
                for path, event in islice(tally.secrets.items(), _MOST_READ)
                if (command := erasing.command_for(store, event))
            ],
            outside=[
                digest.Outside(path=path, sources=list(islice(sources, _MOST_READ)))
                for path, sources in tally.sources.items()
            ],
        )

    def _read_ledger(self) -> Work[None]:
        store, since = self._store, self._since
        end = first = store.ledger.head() + 1
        for found in recent.first_since(store.ledger, since):
            first = found
            yield
        floods = {seq for seq, run in store.repeats.unsaved.items() if run.last >= since}
        floods.update(recent.repeated_since(store.db, since))
        for seq in sorted(each for each in floods if each < first):
            self._count(store.ledger.newest(None, seq + 1, 1, seq - 1))
            yield
        for page in recent.pages(store.ledger, range(first, end)):
            self._count(page)
            yield

    def _count(self, events: Iterable[Event]) -> None:
        for event in events:
            is_refusal = event.get("decision") == "refused"
            try:
                if self._until is not None and event["time"] >= self._until:
                    continue
                self._tally.add(event, self._store.repeats.count(event["seq"]) if is_refusal else 1)
            except (AttributeError, KeyError, TypeError, ValueError):  # as `verify` will say
                self._tally.flags[WARD, "unreadable-event"] = None

    def _compare(self, path: str) -> Work[Difference | None]:
        """What the familiar did to a file. None if that cannot be shown as lines."""
        found = Difference()
        for run in self._tally.runs[path]:
            try:
                texts = self._text(path, self._before(path, run)), self._text(path, run.after)
            except StoreBroken:  # pruned, or damaged
                return None
            if (texts_to_compare := self._affordable(*texts)) is None:
                return None
            found.add(*texts_to_compare)
            yield
        return found

    def _affordable(self, old: bytes, new: bytes) -> tuple[bytes, bytes] | None:
        if new.startswith(old):
            start = old.rfind(b"\n") + 1
            old, new = old[start:], new[start:]
        size = max(len(old), len(new))
        if size > min(_LARGEST, self._room) or b"\0" in old or b"\0" in new:
            return None
        self._room -= size
        return old, new

    def _before(self, path: str, run: Run) -> int:
        """The version that stood before a run, or 0."""
        if run.before is not None:
            return run.before
        number, removed = recent.version_before(self._store.db, path, run.first)
        # One that the run itself deleted stood until then.
        return number if removed is None or removed >= self._since else 0

    def _text(self, path: str, number: int) -> bytes:
        version = self._store.history.version(path, number)
        return past.text_of(self._store, path, version) if version else b""

    def _waiting(self, proposal: Proposal, *, is_read: bool) -> digest.Waiting:
        store, found = self._store, Difference()
        edits = store.proposals.edits(proposal.id)
        with suppress(StoreBroken):
            for edit in edits[:1] if is_read and not proposal.move else ():
                old, new = self._text(edit.path, edit.base_version or 0), store.proposals.read(edit)
                if texts := self._affordable(old, new or b""):
                    found.add(*texts)
                tried = approval_paths.trials(store, [edit])
                for each in approval_paths.findings(store, self._gate.policy, tried):
                    if each.status == "failed":
                        self._tally.flags[each.path, "failed-check"] = None
        shown = lines.telling(found.gained or found.lost)
        return digest.Waiting(
            id=proposal.id,
            path=proposal.path or WARD,
            action=action_of(proposal, edits),
            files=len(edits),
            time=timestamp(proposal.created),
            reason=proposal.origin.reason,
            needs_you=store.windows.get(proposal.id) is None,
            adds=found.gained.total(),
            drops=found.lost.total(),
            line=_shown(shown[0]) if shown else None,
        )


def _is_note(policy: Policy, path: str) -> bool:
    """Is it written to be read? Logs and state files are not."""
    rule = policy.rule(path)
    return rule.tier < Tier.LOGGED or rule.keep is not None or path.lower().endswith(_PROSE)


def _rank(policy: Policy, path: str) -> tuple[int, bool, int, str]:
    """Identity first, then instructions, then the notes that are nearest the top."""
    return policy.rule(path).tier, not path.lower().endswith(_PROSE), path.count("/"), path


def _take_moved(differences: dict[str, Difference]) -> dict[str, Counter[str]]:
    """Take out the lines that one file has lost and another gained. Returns them by the latter."""
    sources: dict[str, list[Difference]] = {}
    for each in differences.values():
        for line in each.lost.elements():
            sources.setdefault(line, []).append(each)
    moved: dict[str, Counter[str]] = {}
    for path, each in differences.items():
        for line in [line for line in each.gained.elements() if line in sources]:
            if sources[line]:
                lines.take(sources[line].pop().lost, line)
                lines.take(each.gained, line)
                moved.setdefault(path, Counter())[line] += 1
    return moved


def _shown(line: str) -> str:
    return masked(line)[:_LONGEST_LINE]


def _listed(path: str, found: Counter[str], is_deleted: bool = False) -> digest.Lines:
    shown = [_shown(line) for line in islice(found, _MOST_LINES)]
    return digest.Lines(path=path, count=found.total(), lines=shown, is_deleted=is_deleted)


def _reworded(path: str, pairs: list[tuple[str, str]]) -> digest.Reworded:
    shown = [
        digest.Rewording(before=_shown(before), after=_shown(after))
        for before, after in pairs[:_MOST_LINES]
    ]
    return digest.Reworded(path=path, count=len(pairs), lines=shown)
