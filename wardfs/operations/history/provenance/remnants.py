"""What an undo of one writer leaves for the owner to look at."""

import re
from collections.abc import Iterator
from itertools import islice

from wardfs import paths, secrets
from wardfs.messages.provenance import Copy, Unsettled
from wardfs.operations.history.provenance.lines import Line
from wardfs.operations.history.provenance.reversal import Reversal
from wardfs.operations.history.provenance.steps import key_of
from wardfs.steps import Work
from wardfs.store.events.ledger import Event
from wardfs.store.store import Store
from wardfs.text import argument, counted, folded

_ALIKE = 80  # percent of the words of the shorter line
_LEAST_WORDS = 3
_MOST_COMPARED = 2000  # lines that it wrote
_MOST_LISTED = 200
_LONGEST = 300  # characters
_MOST_EVENTS = 5000


def unsettled(store: Store, reversal: Reversal, events: list[Event]) -> Iterator[Unsettled]:
    deleted: dict[str, int] = {}
    for line in reversal.written:
        if line.ended and line.ended.is_removal and _is_left(reversal, line):
            deleted[line.path] = deleted.get(line.path, 0) + 1
    for path, count in deleted.items():
        why = f"it was deleted since, and a restore would bring back its {counted(count, 'line')}"
        yield Unsettled(path=path, why=why)
    for path in dict.fromkeys(line.path for line in reversal.homeless):
        why = f"it was deleted since, so its lines stay in history: `wardfs log {argument(path)}`"
        yield Unsettled(path=path, why=why)
    for line in islice(_edited(reversal), _MOST_LISTED):
        why = "a line of this writer's was edited since, and stays as it is"
        yield Unsettled(path=line.path, why=why, text=_shown(line))
    for number in dict.fromkeys(event.get("proposal") for event in events):
        if (proposal := store.proposals.get(number or 0)) and proposal.state == "pending":
            why = f"proposal {number} still waits: `wardfs reject {number}` drops it"
            yield Unsettled(path=proposal.path or ".", why=why)


def _is_left(reversal: Reversal, line: Line) -> bool:
    """Did another writer end it, with nothing to continue it?"""
    assert line.ended
    authors = reversal.lines.authors
    is_own = reversal.is_theirs(authors.of(authors.ending(line.path, line.ended)))
    return bool(key_of(line.text)) and not (is_own or reversal.was_continued(line))


def _edited(reversal: Reversal) -> Iterator[Line]:
    """The standing lines that took the place of one of the writer's, and are still like it."""
    replaced: dict[tuple[str, int], list[Line]] = {}
    for line in reversal.written:
        if line.ended and not line.ended.is_removal and _is_left(reversal, line):
            replaced.setdefault((line.path, line.ended.version.seq), []).append(line)
    for line in _later_lines(reversal) if replaced else ():
        first = reversal.lines.first(line)
        olds = replaced.get((first.path, first.born.seq), [])[:_MOST_COMPARED]
        if any(2 * len(_words(old) & _words(line)) >= len(_words(old)) > 0 for old in olds):
            yield line


def copies(reversal: Reversal) -> Work[list[Copy]]:
    """The later lines of other writers that have most of the words of one of this writer's."""
    originals: dict[str, list[tuple[Line, set[str]]]] = {}
    distinct = {key_of(line.text): line for line in reversal.written}
    for line in islice(distinct.values(), _MOST_COMPARED):
        if len(words := _words(line)) >= _LEAST_WORDS:
            for word in words:
                originals.setdefault(word, []).append((line, words))
    found, edited = list[Copy](), set(_edited(reversal))
    numbers: dict[Line, int] = {}
    for done, line in enumerate(_later_lines(reversal)):
        if line not in edited and (like := _original(line, originals, distinct)):
            if line not in numbers:
                numbers |= {each: n for n, each in enumerate(reversal.text_of(line.path), 1)}
            found.append(
                Copy(path=line.path, line=numbers[line], text=_shown(line), like=_shown(like))
            )
        if len(found) >= _MOST_LISTED:
            break
        if done % 100 == 0:
            yield
    return found


def _original(
    line: Line, originals: dict[str, list[tuple[Line, set[str]]]], exact: dict[bytes, Line]
) -> Line | None:
    words = _words(line)
    if (same := exact.get(key_of(line.text))) and len(words) > 1:
        return same
    rarest = sorted((originals[word] for word in words if word in originals), key=len)[:3]
    for other, theirs in (each for listed in rarest for each in listed[:50]):
        shared = len(words & theirs)
        is_alike = shared >= _LEAST_WORDS and 100 * shared >= _ALIKE * min(len(words), len(theirs))
        if is_alike and other.born.seq < line.born.seq:
            return other
    return None


def _later_lines(reversal: Reversal) -> Iterator[Line]:
    """The lines that stay, and that were first written after the writer began."""
    every = (line for lines in reversal.lines.standing.values() for line in lines)
    staying = (x for x in every if x.born.seq > reversal.since and x not in reversal.going)
    return (line for line in staying if reversal.lines.first(line).born.seq > reversal.since)


def _words(line: Line) -> set[str]:
    return set(re.findall(r"\w+", folded(paths.decode(line.text[: 4 * _LONGEST]))))


def _shown(line: Line) -> str:
    return secrets.masked(paths.decode(key_of(line.text)))[:_LONGEST]


def children(store: Store, events: list[Event]) -> list[str]:
    """The processes that it started, and that wrote too, from its first write to its last."""
    own = [link.rpartition("[")[2] for link in events[0].get("chain", ())]
    found: dict[str, None] = {}
    first = max(0, events[0]["seq"] - _MOST_EVENTS // 10)
    for event in store.ledger.newest(None, first + _MOST_EVENTS, _MOST_EVENTS, first):
        above = [link.rpartition("[")[2] for link in event.get("chain", ())[1:]]
        is_child = bool(own) and own[0] in above and above[above.index(own[0]) :][:2] == own[:2]
        if is_child and event.get("process") and event.get("decision") == "permitted":
            found[event["process"]] = None
    return list(reversed(found))[:_MOST_LISTED]
