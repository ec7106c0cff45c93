"""Brings a ward.toml that began as a preset up to today's, and keeps its owner's edits.

It is a three-way merge of tables, between the preset as it was released, the owner's file and the
preset as it is. Where the owner has changed or removed something, that stands.
"""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomlkit
from tomlkit import items

from wardfs import diff
from wardfs.errors import BadInput
from wardfs.policy import presets
from wardfs.policy.globs import example, expand
from wardfs.policy.loader import load
from wardfs.policy.parsing import Table
from wardfs.policy.policy import Policy
from wardfs.policy.problems import PolicyError, quote
from wardfs.policy.rules import Tier
from wardfs.policy.schema import DialectB

_HEADER = re.compile(r'^\W*#.*Started from the wardfs preset "([\w-]+)"', re.MULTILINE)
# In a preset's own text: a rule, with the comments that lead up to it.
_ENTRY = re.compile(r"(?:^#.*\n+)*^\[\[surface\]\]\n(?:[\w ].*\n)+", re.MULTILINE)


class Origin(NamedTuple):
    preset: str
    revision: int


def origin(data: bytes) -> Origin | None:
    """The preset that a valid ward.toml began as. The first revision names it in a comment."""
    text = data.decode("utf-8-sig")
    settings = tomllib.loads(text).get("wardfs", {})
    name = settings.get("preset") or ((found := _HEADER.search(text)) and found[1])
    return Origin(name, settings.get("preset_revision", 1)) if name else None


def is_due(data: bytes) -> bool:
    began = origin(data)
    return bool(began and began.preset in presets.PRESETS and began.revision < presets.REVISION)


def upgraded(data: bytes, name: str | None = None) -> bytes:
    """The file with what its preset has gained. `name` is the preset, if the file names none."""
    policy = load(data, max_bytes=len(data))
    if not isinstance(policy.document, DialectB):
        raise BadInput(
            "This ward.toml is in the Familiar Contract's dialect, for which there is no preset. "
            "Add the keys that you want with `wardfs edit ward.toml`."
        )
    began, key = _origin(data, name), policy.document.principal_key_fingerprint
    today = presets.preset(began.preset, key).decode()
    if began.revision >= presets.REVISION:
        return data
    then = presets.released(began.preset, began.revision, key).decode()
    mine = data.decode("utf-8-sig").replace("\r\n", "\n")
    text = today if mine == then else _merged(then, mine, today, policy)
    result = diff.with_line_ends_of(data, text.encode())
    try:
        load(result, max_bytes=len(result))
    except PolicyError as error:
        raise BadInput(
            "ward.toml was not changed: it is laid out so that the preset's keys cannot be added. "
            f"Add them with `wardfs edit ward.toml`. The result would have been refused:\n{error}"
        ) from None
    return result


def _origin(data: bytes, name: str | None) -> Origin:
    began = origin(data)
    if began and name in (None, began.preset):
        return began
    if began and began.preset in presets.PRESETS:
        raise BadInput(
            f"This ward.toml began as the preset {quote(began.preset)}, and an upgrade cannot "
            "change that. Leave out --preset."
        )
    if name is None:
        raise BadInput(
            "This ward.toml does not say which preset it began as. Name the nearest with "
            f"--preset, out of: {', '.join(presets.PRESETS)}."
        )
    return Origin(name, 1)


def _merged(then: str, mine: str, today: str, policy: Policy) -> str:
    old, new = tomllib.loads(then), tomllib.loads(today)
    document: Any = tomlkit.parse(mine.rstrip("\n") + "\n")
    wanted: Any = tomlkit.parse(today)
    was, now = ({each["path"]: each for each in raw["surface"]} for raw in (old, new))
    entries = document.get("surface", [])
    listed = {entry["path"] for entry in entries}
    for place, entry in reversed(list(enumerate(entries))):
        path = entry["path"]
        if path in was and path not in now and entry.unwrap() == was[path]:
            del entries[place]
        elif path in was and path in now and entry["tier"] == was[path]["tier"]:
            theirs = next(each for each in wanted["surface"] if each["path"] == path)
            _update(entry, was[path], theirs)
    added = list(_new_entries(today, {*was, *listed}, load(then.encode()), policy))
    rules = (entry for text in added for entry in tomllib.loads(text)["surface"])
    if protected := [entry["path"] for entry in rules if entry["tier"] == Tier.PROTECTED]:
        document.setdefault("protected_surface", []).extend(protected)
    if "wardfs" in document:
        _update(document["wardfs"], old["wardfs"], wanted["wardfs"])
    else:
        added.append(today[today.index("\n[wardfs]\n") + 1 :])
    return "\n".join([tomlkit.dumps(document), *added])


def _update(table: Any, was: Table, now: Any) -> None:
    """Give an owner's table the preset's new keys, and its new values for untouched ones."""
    for key in now:
        is_idle = key == "keep_only" and "keep" not in table
        if key == "preset_revision" or (table.get(key) == was.get(key) != now[key] and not is_idle):
            _put(table, key, now.item(key))


def _put(table: Any, key: str, item: Any) -> None:
    """Set a key. A new one goes below the others, since tomlkit would put it below what follows."""
    if key in table or not isinstance(table, items.Table) or table.is_super_table():
        table[key] = item
        return
    values = [each for name in table if not isinstance(each := table.item(name), items.Table)]
    last: Any = values[-1] if values else table
    last.trivia.trail += (
        f"{key} = {item.as_string()}{item.trivia.comment_ws}{item.trivia.comment}\n"
    )


def _new_entries(today: str, known: set[str], old: Policy, mine: Policy) -> Iterator[str]:
    """The text of each rule that the preset has gained, unless the owner has ruled otherwise."""
    for text in _ENTRY.findall(today):
        (entry,) = tomllib.loads(text)["surface"]
        names = [example(pattern) for pattern in expand(entry["path"])]
        tiers = [(old.rule(name).tier, mine.rule(name).tier) for name in names]
        is_idle = all(now < entry["tier"] for _, now in tiers)
        is_freed = entry["tier"] == Tier.LOGGED and any(was < now for was, now in tiers)
        if not (entry["path"] in known or is_idle or is_freed):
            yield text
