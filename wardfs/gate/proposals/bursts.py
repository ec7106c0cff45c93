"""Tells which held changes are one decision.

A burst is one process tree's changes to one skill, to the instruction files, or its deletions,
with no pause of over a minute. To move a file to where it is not kept is a deletion too.
Grouping permits nothing, so it may go by process names.
"""

import posixpath
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from wardfs import paths
from wardfs.gate.authority import Familiar
from wardfs.gate.change import Change, Conflicted, Process, SaveRef, Unfinished, Writer
from wardfs.gate.decision import Hold
from wardfs.gate.rules import names
from wardfs.harness_table import HARNESSES
from wardfs.policy import Policy, Tier
from wardfs.store.permit import Append, Remove, Write
from wardfs.store.proposals import Proposed

LONGEST_PAUSE = 60 * 10**9
_AT_ONCE = 5 * 10**9
MOST_FILES = 10_000
_MOST_OPEN = 256
# A topic is one of these, or else the path of a skill or of a file.
DELETIONS, _INSTRUCTIONS = "/deletions", "/instructions"
# The starts of the names that harnesses run under, and those of the runtimes that they are on.
_HARNESSES = (
    "node",
    "bun",
    "MainThread",
    *(x for each in HARNESSES.values() for x in each.programs),
)


@dataclass(slots=True, eq=False)
class Burst:
    proposal: int
    topic: str
    writer: tuple[str, int | None]
    process: Process
    tree: frozenset[str]
    skills: set[str | None] = field(default_factory=set)  # those of its files, None for no skill
    last: int = 0  # when it last grew
    size: int = 0  # bytes of text
    # For each file, the save that last wrote it, and what was proposed before that save.
    saves: dict[str, tuple[SaveRef | None, Proposed | None]] = field(default_factory=dict)

    def takes(self, topic: str, skills: set[str | None]) -> bool:
        """Deleting and writing files within one skill are one change to it, in either order."""
        if topic == self.topic:
            return True
        is_one_skill = len(skills) == 1 and skills == self.skills and None not in skills
        return is_one_skill and DELETIONS in (topic, self.topic)


class Bursts:
    def __init__(self, clock: Callable[[], int]) -> None:
        self._clock = clock
        self._open: deque[Burst] = deque(maxlen=_MOST_OPEN)

    def candidates(self, change: Change, held: Hold, policy: Policy) -> Iterator[Burst]:
        """The bursts that the change may join, the best first."""
        if (topic := _topic(change, held, policy)) is None:
            return
        writer, tree, now = change.writer, _tree(change.writer), self._clock()
        skills = {names.skill_of(edit.path) for edit in held.edits}
        for burst in sorted(self._open, key=lambda each: (each.topic == DELETIONS, -each.last)):
            is_related = burst.process is writer.process or burst.tree & tree
            is_same = is_related and burst.writer == (writer.name, writer.uid)
            has_room = len(burst.saves) < MOST_FILES and burst.size < policy.limits.surface_bytes
            if not policy.settings.tidy_proposals:
                is_same = is_same and _is_one_rm(burst, change, now)
            if is_same and has_room and 0 <= now - burst.last <= LONGEST_PAUSE:
                yield from [burst] if burst.takes(topic, skills) else []

    def note(
        self, change: Change, held: Hold, policy: Policy, proposal: int, before: dict[str, Proposed]
    ) -> None:
        """Remember a hold. `before` has what the proposal held for its files until this save."""
        if (topic := _topic(change, held, policy)) is None:
            return
        burst = next((each for each in self._open if each.proposal == proposal), None)
        if burst is None:
            writer = change.writer
            burst = Burst(proposal, topic, (writer.name, writer.uid), writer.process, _tree(writer))
            self._open.append(burst)
        burst.topic = burst.topic if topic == DELETIONS else topic
        burst.last = self._clock()
        for edit in held.edits:
            burst.skills.add(names.skill_of(edit.path))
            burst.size += len(edit.data) if isinstance(edit, Write | Append) else 0
            burst.saves[edit.path] = change.save, before.get(edit.path)


def _is_one_rm(burst: Burst, change: Change, now: int) -> bool:
    """Is it the same `rm -r` of one folder? That is one decision even without `tidy_proposals`."""
    is_near = posixpath.commonpath([next(iter(burst.saves)), change.edits[0].path])
    return burst.process is change.writer.process and bool(is_near) and now - burst.last < _AT_ONCE


def _topic(change: Change, held: Hold, policy: Policy) -> str | None:
    """What the change is about, or None if it must be decided by itself."""
    if not isinstance(change.authority, Familiar):
        return None
    if isinstance(change.making, Conflicted | Unfinished) or (change.move and change.move.exchange):
        return None
    if not policy.settings.tidy_proposals:
        return DELETIONS if isinstance(held.edits[0], Remove) and not held.move else None
    written = [edit.path for edit in held.edits if not isinstance(edit, Remove)]
    if held.move and held.edits[0].path != held.move.source:
        return None  # a folder's move takes its free files along, and is one decision already
    if not written or (held.move and policy.rule(written[0]).tier is Tier.LOGGED):
        return DELETIONS
    if held.is_an_addition and len(held.edits) == 1:
        return written[0]
    topics = {_topic_of_file(policy, path, moves=bool(held.move)) for path in written}
    return topics.pop() if len(topics) == 1 else None


def _topic_of_file(policy: Policy, path: str, *, moves: bool) -> str | None:
    if policy.rule(path).tier is not Tier.REVIEWED or not policy.approval_path(path).kind.is_human:
        return None
    if skill := names.skill_of(path):
        return skill
    if (folder := paths.split(path)[0]).rpartition("/")[2] == "skills":
        return folder
    if moves or not names.is_markdown(path):
        return None
    return path if names.is_main_memory(path) else _INSTRUCTIONS


def _tree(writer: Writer) -> frozenset[str]:
    """What the writer shares with all others of its process tree.

    Unrelated programs are started in sessions of their own, as by a terminal, cron or systemd. But
    a harness starts each of its commands so too, and so it ties them together.
    """
    links = [link.rpartition("[") for link in writer.chain]
    harnesses = (link for link in links if link[0].startswith(_HARNESSES))
    pids = (pid for _, _, pid in (*links[:1], *islice(harnesses, 1)))
    ties = {"terminal": writer.process.terminal, "session": writer.session}
    return frozenset((*pids, *(f"{kind} {tie}" for kind, tie in ties.items() if tie is not None)))
