"""What an alert says. The familiar chooses names, so none of them may act as markup.

Apprise escapes plain text for services that take HTML or Markdown. But a chat service finds links
and mentions in plain text too, and a name could pass for a sentence of ours.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from urllib.parse import quote

from wardfs.messages.digest import Digest
from wardfs.operations.digest import sections
from wardfs.store.events.ledger import Entry
from wardfs.store.proposals import Proposal
from wardfs.text import counted, visible

_MARKUP = re.compile(r"""[\\"<>@\[\]{}*~`|&#$%!]|(?<![^\W_])_|_(?![^\W_])""")
_MARKUP_OR_LINK = re.compile(f"{_MARKUP.pattern}|:(?=//)")  # a chat service would fetch a link
_FULL_WIDTH = 0xFEE0  # from an ASCII character
_LISTED = 5
_DIGEST_ROWS = 12
_LONGEST_LINE = 120
_LONGEST_NAME = 100
_LONGEST_REASON = 300


def inert(text: str, most: int) -> str:
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-most // 2 :]}"
    text = _MARKUP.sub(lambda found: f"%{ord(found[0]):02X}", text)
    return "".join(char if visible(char) == char else _coded(char) for char in text)


def _coded(char: str) -> str:
    is_byte = "\udc80" <= char <= "\udcff"  # of a name that is not UTF-8
    return quote(char, errors="surrogateescape" if is_byte else "surrogatepass")


def named(name: str | None) -> str:
    return f'"{inert(name or ".", _LONGEST_NAME)}"'


def listed(items: Sequence[str], total: int, between: str = ", ") -> str:
    shown = items[:_LISTED]
    return between.join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def moment(nanoseconds: int) -> str:
    return f"{datetime.fromtimestamp(nanoseconds / 1e9, UTC).astimezone():%Y-%m-%d %H:%M %Z}"


def damage(entries: Sequence[Entry], total: int) -> str:
    told = [
        f"{named(each.path)} was made read-only by the owner"
        if each.decision
        else f"{named(each.path)} was changed behind the mount "
        f"({inert(each.reason or '', _LONGEST_REASON)})"
        for each in entries
    ]
    return (
        f"{counted(total, 'file')} frayed or snapped: {listed(told, total, '; ')}. "
        "For the way back, run: wardfs status"
    )


def store(entries: Sequence[Entry]) -> str:
    return f"{inert(entries[-1].reason or '', 3 * _LONGEST_REASON)} Run: wardfs status"


def refusals(entries: Sequence[Entry], total: int, times: int) -> str:
    told = [
        named(each.path) if each.path else f"an unsigned {named(each.event)}" for each in entries
    ]
    by = _by(each.chain for each in entries)
    return (
        f"{counted(times, 'attempt')} refused: {listed(told, total)}{by}. "
        "Nothing was changed. Run: wardfs log --decision refused"
    )


def holds(
    paths: Sequence[str], chains: Iterable[Sequence[str]], waiting: int, *, are_deletions: bool
) -> str:
    told = listed([named(path) for path in paths[:_LISTED]], len(paths))
    return (
        f"{'Deleting' if are_deletions else 'Changing'} {counted(len(paths), 'file')} was held: "
        f"{told}{_by(chains)}. {counted(waiting, 'proposal')} waiting for you. Run: wardfs review"
    )


def windows(closing: Sequence[tuple[Proposal, int]], total: int) -> str:
    told = [f"proposal {p.id} on {named(p.path)} at {moment(end)}" for p, end in closing]
    return (
        f"{counted(total, 'change')} will land unless you veto: {listed(told, total)}. "
        "Run: wardfs review"
    )


def keys(entries: Sequence[Entry], total: int) -> str:
    told = [
        f"{each.reason} was made the only key by key recover, with no signature"
        if each.decision == "recovered"
        else f"{each.reason} was {each.decision}"
        for each in entries
    ]
    return (
        f"The keys that sign for you have changed: {listed(told, total, '; ')}. "
        "If that was not you, stop the agent. Run: wardfs key list"
    )


def waiting(paths: Sequence[str], proposals: int, since: int) -> str:
    return (
        f"{counted(proposals, 'proposal')} waiting for you, the oldest since {moment(since)}: "
        f"{listed([named(path) for path in paths[:_LISTED]], len(paths))}. Run: wardfs review"
    )


def digest(found: Digest, since: int, *, with_text: bool) -> str:
    """The digest: counts and names and, only `with_text`, some lines of the files."""
    made, rest = sections.sections(found), sections.also(found)
    secret = any(flag.kind == "secret" for flag in found.flags)
    lines = [f"Since {moment(since)}:" + ("" if made else " nothing was learnt or lost.")]
    for whole, short in zip(made, sections.shortened(made, _DIGEST_ROWS), strict=True):
        if with_text:
            lines.append(f"{whole.title}: {whole.summary}")
            lines += (f"  {_row(row, shows=not secret)}" for row in short.rows)
        else:
            is_flags = whole.title == sections.FLAGGED
            names = dict.fromkeys(
                _row(r, shows=False) if is_flags else named(r.path) for r in whole.rows
            )
            lines.append(f"{whole.title}: {whole.summary}: {listed(list(names), len(names))}")
    if rest:
        lines.append(f"Also: {rest}.")
    if with_text and secret:
        lines.append("No text is sent, as a secret was flagged.")
    return "\n".join([*lines, "For more, run: wardfs digest"])


def _row(row: sections.Row, *, shows: bool) -> str:
    said = f" ({inert(row.said, _LONGEST_NAME)})" if row.said else ""
    return named(row.path) + said + (f": {_quoted(row.text)}" if shows and row.text else "")


def _quoted(text: str) -> str:
    """A line of a file, still easy to read: what could be markup becomes its full-width twin."""
    cut = text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…"
    wide = _MARKUP_OR_LINK.sub(lambda found: chr(ord(found[0]) + _FULL_WIDTH), cut)
    return f'"{inert(wide, len(cut))}"'


def _by(chains: Iterable[Sequence[str]]) -> str:
    programs = list(dict.fromkeys(chain[0].rpartition("[")[0] for chain in chains if chain))
    return f", by {listed([named(each) for each in programs], len(programs))}" if programs else ""
