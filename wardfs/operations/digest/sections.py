"""Words a digest and cuts it to length, for the terminal and for receivers alike.

A section's summary has only counts. Each row keeps the names, and the words of a file, apart from
our own, so that a caller can leave the text out and must make the rest harmless.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from wardfs import diff
from wardfs.messages.digest import Digest, Lines, Rewording, Settled, Waiting
from wardfs.operations.digest.lines import telling
from wardfs.text import after_reading, counted

WAITING, FLAGGED, LOST, LEARNT = "Waiting", "Flagged", "Lost", "Learnt"

_CONTEXT = 3  # words round the changed part of a line
_SHARES = {WAITING: 2, FLAGGED: 2, LOST: 2, LEARNT: 3}  # rows in each round; the others get one
_FLAGS = {
    "frayed": "changed behind the mount",
    "snapped": "damaged or frozen, and so made read-only",
    "hidden-text": "text that a person cannot see was written",
    "garbled": "text was garbled, as by a wrong encoding",
    "invalid-utf8": "bytes that are not UTF-8 were written",
    "truncation-notice": "text was replaced by a notice that it was cut short",
    "secret": "a key or a token was written",
    "conflict-markers": "the markers of a merge conflict were written",
    "doubled": "the note was written into itself a second time",
    "commented-out": "text was put inside a comment",
    "not-loaded": "it has grown past what its harness loads",
    "failed-check": "a change to it failed a check",
    "did-not-land": "a change was dropped at the end of its veto window",
    "store-taken-away": "the store was deleted or replaced under the mount",
    "key-recovered": "the keys were replaced with no signature",
    "stray-files": "files appeared in the folder while it was not mounted",
    "folder-renamed": "a folder above it was renamed",
    "compaction-stopped": "a compaction was stopped",
    "unreadable-event": "an event cannot be read: run wardfs verify",
}
_HOWS = {
    "merged": "a save that dropped lines had its new ones appended",
    "superseded": "a proposal closed by itself",
    "standing": "landed under a standing approval",
    "promoted": "landed after its veto window",
}
_DECIDED = ("approved", "rejected")


class Row(NamedTuple):
    path: str
    said: str = ""  # in our own words
    text: str = ""  # from a file, or from a reason that may quote one


class Section(NamedTuple):
    title: str
    summary: str
    rows: list[Row]
    total: int  # of the rows that there would be, with no limit


def sections(found: Digest) -> list[Section]:
    """The sections that have something to say, the most pressing first."""
    flags = [Row(f.path, _FLAGS.get(f.kind, f.kind.replace("-", " "))) for f in found.flags]
    outside = [Row(each.path, text=after_reading(each.sources)) for each in found.outside]
    refusals = [Row(r.path or ".", counted(r.count, "time"), r.reason) for r in found.refused]
    attempts = counted(sum(each.count for each in found.refused), "attempt")
    changed = [[Row(e.path, text=_change(line)) for line in e.lines] for e in found.changed]
    made = [
        _waiting(found.waiting),
        Section(FLAGGED, f"{counted(len(flags), 'thing')} worth a look", flags, len(flags)),
        _lines(LOST, found.lost),
        _lines(LEARNT, found.learnt),
        Section("From outside", counted(len(outside), "file"), outside, len(outside)),
        _counted("Changed", [each.count for each in found.changed], changed),
        Section("Refused", attempts, refusals, len(refusals)),
        _settled(found.settled),
    ]
    return [each for each in made if each.rows]


def also(found: Digest) -> str:
    """The rest, in one sentence of counts."""
    decided = Counter[str]()
    for each in found.settled:
        decided[each.how] += each.count
    yours = [f"{how} {counted(decided[how], 'proposal')}" for how in _DECIDED if decided[how]]
    if found.standing_given:
        yours.append(f"gave {counted(len(found.standing_given), 'standing approval')}")
    if found.your_files:
        yours.append(f"changed {counted(len(found.your_files), 'file')}")
    amounts = (
        (sum(each.count for each in found.moved), "line", "moved between notes"),
        (len(found.other_files), "other file", "changed"),
        (len(found.leased_files), "file", "written under a lease"),
    )
    parts = [f"{counted(number, noun)} {what}" for number, noun, what in amounts if number]
    return "; ".join([*parts, f"you {', '.join(yours)}"] if yours else parts)


def shortened(made: Sequence[Section], room: int) -> list[Section]:
    """Cut the sections to so many rows in all. Each gets its share in turn."""
    taken = Counter[str]()
    while room > 0 and (wanting := [s for s in made if taken[s.title] < len(s.rows)]):
        for each in wanting:
            share = _SHARES.get(each.title, 1) if taken[each.title] else 1
            more = min(room, share, len(each.rows) - taken[each.title])
            taken[each.title] += more
            room -= more
    return [each._replace(rows=each.rows[: taken[each.title]]) for each in made]


def _waiting(waiting: Sequence[Waiting]) -> Section:
    yours = [each for each in waiting if each.needs_you]
    others = [each for each in waiting if not each.needs_you]
    parts = [f"{counted(len(yours), 'proposal')} for you to decide"] if yours else []
    parts += [f"{counted(len(others), 'change')} that will land unasked"] if others else []
    rows = [
        Row(each.path, f"proposal {each.id} {_deed(each)}", _plain(each.line or ""))
        for each in (*yours, *others)
    ]
    return Section(WAITING, ", and ".join(parts), rows, len(rows))


def _deed(waiting: Waiting) -> str:
    if waiting.files > 1 and waiting.action != "move":
        return f"{waiting.action}s {waiting.files:,} files"
    if waiting.action != "edit" or not (waiting.adds or waiting.drops):
        return f"{waiting.action}s it"
    amounts = (("drops", waiting.drops), ("adds", waiting.adds))
    return " and ".join(f"{verb} {counted(n, 'line')}" for verb, n in amounts if n)


def _lines(title: str, files: Sequence[Lines]) -> Section:
    rows = [
        [Row(each.path, "deleted" if each.is_deleted else "", _plain(line)) for line in shown]
        for each in files
        for shown in [telling(each.lines)]
    ]
    return _counted(title, [each.count for each in files], rows)


def _counted(title: str, counts: list[int], by_file: Iterable[list[Row]]) -> Section:
    """The files take turns, so that a long note does not crowd out the others."""
    rows = list(filter(None, chain.from_iterable(zip_longest(*by_file))))
    summary = f"{counted(sum(counts), 'line')} in {counted(len(counts), 'file')}"
    return Section(title, summary, rows, sum(counts))


def _settled(settled: Sequence[Settled]) -> Section:
    unasked = [each for each in settled if each.how in _HOWS]
    rows = [
        Row(each.path, _HOWS[each.how] + (f", {each.count:,} times" if each.count > 1 else ""))
        for each in unasked
    ]
    summary = f"{counted(sum(each.count for each in unasked), 'change')} with nobody asked"
    return Section("Settled", summary, rows, len(rows))


def _plain(line: str) -> str:
    """A line less its bullet."""
    return re.sub(r"^[-*+] (?=.)", "", " ".join(line.split()))


def _change(line: Rewording) -> str:
    """Both wordings, from a few words before they part to a few after they meet again."""
    old, new = (_plain(each).split() for each in (line.before, line.after))
    if not (hunks := diff.changes(old, new)):
        return " ".join(new)
    head = max(0, hunks[0].start - _CONTEXT)
    tail = max(0, len(old) - hunks[-1].end - _CONTEXT)
    before, after = (
        " ".join(["…"] * bool(head) + words[head : len(words) - tail] + ["…"] * bool(tail))
        for words in (old, new)
    )
    return f"{before} → {after}"
