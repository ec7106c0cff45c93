"""Paths inside a ward: relative, separated by `/`, with "" for the top.

Bytes that are not UTF-8 travel as surrogate escapes, whatever the locale.
"""

from collections.abc import Iterator

from wardfs.errors import BadInput

NOTICE_FOLDER = ".ward"


def encode(path: str) -> bytes:
    return path.encode("utf-8", "surrogateescape")


def decode(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def split(path: str) -> tuple[str, str]:
    folder, _, name = path.rpartition("/")
    return folder, name


def folders_of(path: str) -> Iterator[str]:
    """The folders on the way to `path`, from the nearest up, without the top."""
    while path := split(path)[0]:
        yield path


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def checked(path: str) -> str:
    """Pass a path from outside only if it is normal and stays in the ward."""
    parts = path.split("/")
    try:
        fits = all(len(encode(part)) <= 255 for part in parts) and len(encode(path)) < 4096
    except UnicodeEncodeError:
        fits = False
    if not fits or "\0" in path or {"", ".", ".."} & set(parts) or parts[0] == NOTICE_FOLDER:
        raise BadInput(f"{path[:200]!r} cannot name a file in a ward. Give one like SOUL.md.")
    return path
