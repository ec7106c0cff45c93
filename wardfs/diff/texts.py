"""Reads a text's lines without holding them all. A line ends with its LF, or with the text."""

from io import BytesIO
from itertools import islice

from wardfs.meanwhile import LARGE, give_way


def lines_of(text: bytes, start: int = 0) -> BytesIO:
    reader = BytesIO(text)
    reader.seek(start)
    return reader


def line_count(text: bytes) -> int:
    return text.count(b"\n") + (text[-1:] not in (b"", b"\n"))


def lines_from(text: bytes, start: int, most: int) -> list[bytes]:
    return list(islice(lines_of(text, start), most))


def shared_ends(
    old: bytes | bytearray, new: bytes | bytearray, within: tuple[int, int, int, int] | None = None
) -> tuple[int, int]:
    """How many bytes the two have in common at the start, and then at the end.

    `within` names a range of each to compare, in place of the whole.
    """
    start, end, first, last = within or (0, len(old), 0, len(new))
    room = min(end - start, last - first)
    longest = min(1 << 16, 1 << room.bit_length() >> 1)
    is_long = room > LARGE
    head, step = 0, longest
    while step:
        place = first + head
        if head + step <= room and old.startswith(new[place : place + step], start + head):
            head += step
            if is_long:
                give_way()
        else:
            step //= 2
    tail, step = 0, longest
    while step:
        place = last - tail
        if head + tail + step <= room and old.endswith(new[place - step : place], 0, end - tail):
            tail += step
            if is_long:
                give_way()
        else:
            step //= 2
    return head, tail


def shared_start(old: bytes, new: bytes, start: int = 0, first: int = 0) -> int:
    """The length of the whole lines that `old[start:]` and `new[first:]` both begin with."""
    room = min(len(old) - start, len(new) - first)
    same, step = 0, 256
    while step := min(step, room - same):
        if old.startswith(new[first + same : first + same + step], start + same):
            same, step = same + step, min(2 * step, 1 << 16)
        else:
            room, step = same + step - 1, (step + 1) // 2
    if (start + same, first + same) == (len(old), len(new)):
        return same
    return max(0, old.rfind(b"\n", start, start + same) + 1 - start)


def shared_end(old: bytes, new: bytes) -> int:
    """The length of the whole lines that both end with."""
    same = shared_start(old[::-1], new[::-1])
    if same == len(old) == len(new):
        return same
    shorter, longer = sorted((old, new), key=len)
    if longer.endswith(b"\n" + shorter):
        return len(shorter)
    return max(0, same - 1)  # backwards, each line end came with the line after it
