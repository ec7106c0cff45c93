"""The `state_keys` rule: a harness may keep its bookkeeping in a reviewed settings file."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from wardfs.gate.decision import Case
from wardfs.gate.rules import settings_text
from wardfs.store.permit import Write

Place = tuple[object, ...]


def is_bookkeeping(case: Case) -> bool:
    """Does the edit change state, and nothing else? A text that cannot be read never does."""
    edit, keys = case.edit, case.rule.state_keys
    if not (keys and isinstance(edit, Write)):
        return False
    try:
        before = settings_text.table(edit.path, old) if (old := case.committed()) else {}
        after = settings_text.table(edit.path, edit.data)
        return before != after and reviewed(before, keys) == reviewed(after, keys)
    except (ValueError, RecursionError):
        return False


def reviewed(settings: dict[Any, Any], keys: Sequence[str]) -> dict[Place, object]:
    """What is no state: the other top-level keys, and each key marked with `!`, at any depth."""
    never = {key[1:] for key in keys if key.startswith("!")}
    found: dict[Place, object] = {
        (name,): value
        for name, value in settings.items()
        if not any(fnmatchcase(str(name), key) for key in keys)
    }
    found.update(_named(settings, never, ()))
    # A harness writes out its empty defaults, such as `"mcpServers": {}` for each new project.
    return {place: value for place, value in found.items() if value not in ("", [], {})}


def _named(value: object, names: set[str], at: Place) -> Iterator[tuple[Place, object]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if key in names:
                yield (*at, key), inner
            else:
                yield from _named(inner, names, (*at, key))
