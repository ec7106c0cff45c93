"""A secret that is written into a file which every prompt and every backup will carry."""

from wardfs import meanwhile, secrets
from wardfs.gate.rules.screens.changed import Changed

_KEY_LINES = 256  # bytes. A shell appends a key a line at a time, so its first line may be there


def _found_in(text: bytes) -> tuple[bytes, ...]:
    return meanwhile.aside(len(text), lambda: tuple(secrets.found_in(text)))


def secret(changed: Changed) -> str | None:
    gone, come = changed.gone, changed.come
    if changed.is_append and b"PRIVATE KEY" in (last := bytes(changed.before[-_KEY_LINES:])):
        gone, come = last, last + changed.written
    if not (found := _found_in(come)):
        return None
    known = _found_in(gone)
    new = next((each for each in found if not each.startswith(known)), None)
    return (new and f"adds what looks like {secrets.kind_of(new)}") or None
