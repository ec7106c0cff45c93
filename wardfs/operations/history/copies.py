"""Where the text of a pruned version or proposal lives on.

Nobody says which part is the secret. So texts are compared by their *marks*: each line, and each
long word, which finds a token that was copied into another sentence.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from wardfs.diff import shared_ends
from wardfs.errors import StoreBroken
from wardfs.steps import Stepper, Work
from wardfs.store.store import Store
from wardfs.store.texts.contents import pruned_by
from wardfs.store.texts.replay import Replay
from wardfs.text import Bytes

_LONG_WORD = re.compile(rb"[\w+-]{12,}")
_STEP_BYTES = 1 << 16


@dataclass(slots=True)
class Holders:
    """The versions and proposals that have any of `marks`."""

    marks: set[bytes]
    versions: dict[str, list[int]] = field(default_factory=dict)
    proposals: list[int] = field(default_factory=list)


class _Reader:
    """Counts the marks of one text after another, reading only the lines that differ."""

    def __init__(self, store: Store) -> None:
        self._replay = Replay(store.contents)
        self._text = bytearray()
        self._contents = store.contents

    def changes(self, content: int) -> Iterator[tuple[list[bytes], int]]:
        """Marks, with 1 if they come and -1 if they go. Damaged text has none."""
        try:
            for _ in (seeking := Stepper(self._replay.seek(content))):
                yield [], 0
            head, tail = seeking.result
        except StoreBroken:
            self._replay, head, tail = Replay(self._contents), 0, 0
        old, new = self._text, self._replay.text
        more = shared_ends(old[head : len(old) - tail], new[head : len(new) - tail])
        head = new.rfind(b"\n", 0, head + more[0]) + 1
        end = new.find(b"\n", len(new) - tail - more[1])
        tail = len(new) - end if end >= 0 else 0
        gone, come = old[head : len(old) - tail], new[head : len(new) - tail]
        old[head : len(old) - tail] = come
        for text, sign in ((gone, -1), (come, 1)):
            for marks in _marks(text):
                yield marks, sign


def _marks(text: Bytes) -> Iterator[list[bytes]]:
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _STEP_BYTES) + 1 or len(text)
        part, start = bytes(text[start:end]), end
        lines = (line.strip() for line in part.split(b"\n"))
        yield [line for line in lines if len(line) > 3] + _LONG_WORD.findall(part)


def marks_of(store: Store, contents: list[int]) -> Work[set[bytes]]:
    """The marks that any of these texts has."""
    reader, found = _Reader(store), set[bytes]()
    for content in contents:
        for marks, sign in reader.changes(content):
            found.update(marks if sign > 0 else ())
            yield
    return found


def search(store: Store, wanted: list[Holders]) -> Work[None]:
    reader = _Reader(store)
    counts = Counter[int]()  # of each search's marks, in the text that was read last

    def holding(content: int) -> Work[list[Holders]]:
        for marks, sign in reader.changes(content):
            for number, each in enumerate(wanted):
                counts[number] += sign * sum(map(each.marks.__contains__, marks))
            yield
        yield
        return [each for number, each in enumerate(wanted) if counts[number]]

    for path, version in store.history.everything():
        if not pruned_by(version.content):
            for each in (yield from holding(version.content)):
                each.versions.setdefault(path, []).append(version.number)
    for proposal, edit in (yield from store.proposals.by_file()):
        if edit.content and not pruned_by(edit.content):
            for each in (yield from holding(edit.content)):
                each.proposals.append(proposal.id)
