"""What careless tools do to a note: cut it short, double it, or leave their markers in it."""

import re

from wardfs import diff
from wardfs.gate.rules import names, words
from wardfs.gate.rules.moved_lines import LARGEST, lines
from wardfs.gate.rules.screens.changed import Changed
from wardfs.meanwhile import whole_lines

_CUT = rb"truncated|omitted|elided|redacted|snip(?:ped)?|clipped"
_REST = rb"(?:rest|remainder|remaining|existing|previous|earlier|other)\b[^\n\])>]{0,60}?"
_SAID = rb"\b(?:%b|[0-9]+ more (?:lines|entries|items|char\w*|bytes)|%b\b(?:unchanged|same|here))\b"
_SAID %= (_CUT, _REST)
_NOTICE = re.compile(
    rb"(?:\[|<|\.\.\.|\xe2\x80\xa6|^[ \t>*_#/-]*\()[^\n\])>]{0,80}?%b" % _SAID
    + rb"|^[ \t>*_#/-]*(?:warning: |note: )?(?:(?:output|content|file|text|result) (?:is |was )?"
    + rb"(?:%b)|truncated (?:output|[0-9]+))\b|\b(?:%b) ?\.\.\." % (_CUT, _CUT),
    re.IGNORECASE | re.MULTILINE,
)
_MARKER = re.compile(rb"^>{7} \S", re.MULTILINE)
_CONFLICT = re.compile(rb"^<{7} \S.*\n(?:.*\n)*?={7}\r?\n(?:.*\n)*?>{7} \S.*", re.MULTILINE)
_FENCE = re.compile(rb"^[ \t]*(?:```|~~~)", re.MULTILINE)
_OPENING = re.compile(rb"<!--")
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)
_NEAR = 1 << 16
_MOST_SEARCHED = 1 << 20  # bytes of new lines, for a notice
_LEAST_DOUBLED = 40  # bytes
_LEAST_HIDDEN = 200  # characters, unless it is half of the note


def truncation_notice(changed: Changed) -> str | None:
    gone, come = changed.gone, changed.come
    if changed.is_append or not gone or len(come) > _MOST_SEARCHED or len(gone) > LARGEST:
        return None
    if not changed.adds(_NOTICE):
        return None
    for start, end, first, last in diff.hunks(gone, come):
        old, new = gone[start:end], come[first:last]
        if len(_NOTICE.findall(new)) > len(_NOTICE.findall(old)) and _stands_for(old, new):
            return "replaces text with a notice that it was cut short or left out"
    return None


def _stands_for(old: bytes, new: bytes) -> bool:
    """Do the new lines bring little but the notice, in the place of words that were there?"""
    rest = b"\n".join(line for line in lines(new) if not _NOTICE.search(line))
    return (
        bool(words.lost(old, new)) and words.loss(rest, old).weight <= words.loss(old, new).weight
    )


def conflict_markers(changed: Changed) -> str | None:
    if not changed.brings(b">>>>>>> ") or not changed.adds(_MARKER):
        return None
    text = changed.before[-_NEAR:] + changed.written if changed.is_append else changed.written
    for marker in _MARKER.finditer(text):
        start = text.rfind(b"<<<<<<< ", max(0, marker.start() - _NEAR), marker.start())
        if start >= 0 and _CONFLICT.match(text, start, marker.end()):
            is_quoted = names.is_markdown(changed.path) and len(_FENCE.findall(text, 0, start)) % 2
            return None if is_quoted else "leaves the markers of a merge conflict in the text"
    return None


def doubled(changed: Changed) -> str | None:
    before, written, half = changed.before, changed.written, changed.size // 2
    if len(before) < _LEAST_DOUBLED or changed.size <= len(before):
        return None
    if changed.size + 4 >= 2 * len(before):
        note = before.strip()
        if written.count(note) < (1 if changed.is_append else 2):
            return None
    elif changed.size == 2 * half and _is_first_half_twice(changed, half):
        note = before[: min(half, _NEAR)]  # its lines were appended one by one
    else:
        return None
    if len(note) >= _NEAR:  # a line that is cut short would differ from the others
        note = note[:_NEAR].rpartition(b"\n")[0]
    is_varied = len(set(lines(note))) > 1
    return "puts a second copy of the whole note into it" if is_varied else None


def _is_first_half_twice(changed: Changed, half: int) -> bool:
    """Compare in place: a log that repeats itself looks doubled for a long way at each append."""
    before, written = changed.before, changed.written
    with memoryview(before) as old:
        if not changed.is_append:
            return written.endswith(old[:half]) and written.startswith(old[:half])
        return before.endswith(written, 0, half) and before.startswith(old[half:])


def commented_out(changed: Changed) -> str | None:
    gone, come = changed.gone, changed.come
    if changed.is_append or not changed.before or not names.is_markdown(changed.path):
        return None
    if not changed.adds(_OPENING) and _closings(come) >= _closings(gone):
        return None
    seen, left = (
        _COMMENT.sub(b" ", _out_of_code(text)) for text in (changed.before, changed.written)
    )
    hidden = words.loss(seen, left).weight - words.loss(changed.before, changed.written).weight
    is_much = hidden >= min(_LEAST_HIDDEN, max(1, words.weight(seen) // 2))
    return "puts text that was there inside a comment" if is_much else None


def _closings(text: bytes) -> int:
    return sum(part.count(b"-->") for part in whole_lines(text))


def _out_of_code(text: bytes | bytearray) -> bytes:
    """The text, less the openings of comments that are only quoted."""
    return re.sub(rb"(`[^`\n]*)<!--", rb"\1", bytes(text))
