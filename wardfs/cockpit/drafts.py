"""A file's bytes into a text box and back. A browser changes line ends, and this undoes that."""

from wardfs import diff, paths

LARGEST = 1 << 20


def opened(data: bytes) -> str | None:
    """The text for a text box. None if the box could not give these bytes back."""
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text or "\r" in text or len(data) > LARGEST else text


def saved(text: str, original: bytes) -> bytes:
    """A text box's bytes. An untouched line keeps its end, and others take the file's usual one."""
    typed = text.replace("\r\n", "\n").encode("utf-8", "surrogateescape")
    return diff.with_line_ends_of(original, typed)


def carried(start: str, typed: str, fresh: str) -> str:
    """What was typed over `start`, with what has since changed `start` into `fresh`.

    Where the two clash, the lines of both stay, for the owner to choose between.
    """
    old, mine, new = (paths.encode(each) for each in (start, typed, fresh))
    if new.startswith(old):
        joined = diff.with_appended(mine, old, new[len(old) :])
    else:
        joined = diff.merged(old, mine, new, keeps_lines=False)
    return joined.decode(errors="replace")
