"""A file's bytes into a text box and back. A browser changes line ends, and this undoes that."""

import codecs

from wardfs.client.comparing import changes

LARGEST = 1 << 20


def opened(data: bytes) -> str | None:
    """None if a text box could not give these bytes back."""
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text or "\r" in text or len(data) > LARGEST else text


def saved(text: str, original: bytes) -> bytes:
    """A line that was not touched keeps its end, and the others take the file's usual one."""
    lines = original.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    typed = text.replace("\r\n", "\n").encode("utf-8", "surrogateescape").splitlines(keepends=True)
    usual = b"\r\n" if 2 * original.count(b"\r\n") > original.count(b"\n") else b"\n"
    plain = [line.replace(b"\r\n", b"\n") for line in lines]
    for start, end, first, last in reversed(changes(plain, typed)):
        lines[start:end] = [line.replace(b"\n", usual) for line in typed[first:last]]
    return codecs.BOM_UTF8 * original.startswith(codecs.BOM_UTF8) + b"".join(lines)
