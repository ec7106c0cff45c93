"""How Claude Code chooses a project's memory folder. The tests compare this with real runs."""

import json
import os

_LONGEST_NAME = 200


def project_name(cwd: str) -> str:
    """The name of the project's folder in its home. JavaScript counts in UTF-16 units."""
    text = _repository(cwd).encode("utf-16", "replace")
    units = memoryview(text).cast("H")[1:]  # after the byte order mark
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}-{_hash(units)}"


def settings_files(home: str, cwd: str) -> list[str]:
    """The files that can move the memory. The first that does so wins."""
    local = (os.path.join(top, ".claude/settings.local.json") for top in (_repository(cwd), cwd))
    shared = (os.path.join(top, "settings.json") for top in (os.path.join(cwd, ".claude"), home))
    return list(dict.fromkeys((*local, *shared)))


def moved_memory(home: str, cwd: str) -> str | None:
    """The folder that `autoMemoryDirectory` names. It ignores a relative one, and `~` itself."""
    named = (setting(file, "autoMemoryDirectory") for file in settings_files(home, cwd))
    first = next((each for each in named if each is not None), "")
    place = os.path.normpath(os.path.expanduser(first))
    is_taken = first.startswith(("/", "~/")) and place not in ("/", os.path.expanduser("~"))
    return _composed(place) if is_taken else None


def setting(file: str, *keys: str) -> str | None:
    """A text from a settings file. One that is not plain JSON counts for nothing."""
    try:
        with open(file, encoding="utf-8-sig") as source:
            value = json.load(source)
        for key in keys:
            value = value[key]
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    return value if isinstance(value, str) else None


def _repository(cwd: str) -> str:
    """The git repository of `cwd`, all of whose folders and worktrees share a memory."""
    place = cwd
    while not os.path.exists(marker := os.path.join(place, ".git")):
        if place == (place := os.path.dirname(place)):
            return cwd
    if not os.path.isfile(marker):
        return place
    with open(marker, errors="replace") as link:
        main, found, _ = link.read(4096).removeprefix("gitdir: ").partition("/.git/worktrees/")
    return os.path.abspath(os.path.join(place, main)) if found else place


def _composed(path: str) -> str:
    if path.isascii():
        return path
    import unicodedata  # which most calls of a hook do not need

    return unicodedata.normalize("NFC", path)


def _hash(units: "memoryview[int]") -> str:
    """Java's hash of a string, without its sign, in base 36."""
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number, digits = min(number, 2**32 - number), ""
    while number or not digits:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits
