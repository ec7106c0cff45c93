"""Taking one change out of a text, and leaving what came after it."""

from wardfs.store.contents import shared_ends


def without_change(old: bytes, new: bytes, current: bytes) -> bytes | None:
    """`current`, less the change from `old` to `new`. None if its place is not certain."""
    head, tail = shared_ends(old, new)
    if current.startswith(new):
        return old + current[len(new) :]
    # Whole lines, so that a few letters are not taken for the same ones in another word.
    head = new.rfind(b"\n", 0, head) + 1
    if not all(_starts_line(text, len(text) - tail) for text in (old, new)):
        tail = len(new[len(new) - tail :].partition(b"\n")[2])
    gone, come = old[head : len(old) - tail], new[head : len(new) - tail]
    same_head, same_tail = shared_ends(new, current)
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


def _starts_line(text: bytes, place: int) -> bool:
    return place == 0 or text[place - 1 : place] == b"\n"
