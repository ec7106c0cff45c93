"""Taking one change out of a text, and leaving what came after it."""

from wardfs import diff


def without_change(old: bytes, new: bytes, current: bytes) -> bytes | None:
    """`current`, less the change from `old` to `new`. None if its place is not certain."""
    if current.startswith(new):
        return old + current[len(new) :]
    found = _as_one_passage(old, new, current)
    return _line_by_line(old, new, current) if found is None else found


def _as_one_passage(old: bytes, new: bytes, current: bytes) -> bytes | None:
    """Undo it, if all from its first line to its last still stands together, anywhere."""
    head, tail = diff.shared_ends(old, new)
    # Whole lines, so that a few letters are not taken for the same ones in another word.
    head = new.rfind(b"\n", 0, head) + 1
    if not all(_starts_line(text, len(text) - tail) for text in (old, new)):
        tail = len(new[len(new) - tail :].partition(b"\n")[2])
    gone, come = old[head : len(old) - tail], new[head : len(new) - tail]
    same_head, same_tail = diff.shared_ends(new, current)
    if same_head >= len(new) - tail:
        place = head
    elif same_tail >= len(new) - head:
        place = len(current) - (len(new) - head)
    else:
        lines, wanted = b"\n" + current, b"\n" + come
        place = lines.find(wanted)
        is_single = all(text.find(wanted) == text.rfind(wanted) for text in (lines, b"\n" + new))
        if not come.strip() or place < 0 or not is_single:
            return None
    return current[:place] + gone + current[place + len(come) :]


def _line_by_line(old: bytes, new: bytes, current: bytes) -> bytes | None:
    """Undo it, if no later change touches a line of it, or adds or drops one like it."""
    later = list(diff.hunks(new, current))
    touched = {
        line
        for start, end, first, last in later
        for text in (new[start:end], current[first:last])
        for line in diff.lines_of(text)
        if line.strip()
    }
    result, done, passed = bytearray(), 0, 0
    for start, end, first, last in diff.hunks(old, new):
        while passed < len(later) and later[passed].end <= first:
            passed += 1
        if passed < len(later) and later[passed].start < last:
            return None
        place = first + (later[passed - 1].last - later[passed - 1].end if passed else 0)
        after = place + last - first
        runs_on = not _starts_line(current, place) or (
            not _starts_line(old, end) and after < len(current)
        )
        if runs_on or not touched.isdisjoint(diff.lines_of(new[first:last])):
            return None
        result += current[done:place] + old[start:end]
        done = after
    return bytes(result + current[done:])


def _starts_line(text: bytes, place: int) -> bool:
    return place == 0 or text[place - 1 : place] == b"\n"
