"""Closes the ways to plant code round the rules of a ward that covers a harness's home.

A harness writes some of what it runs by itself, and so no rule can review that. A sandbox gets
those folders read-only, or gets copies of its own.
"""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from wardfs import disk, home
from wardfs.harness_table import CLAUDE_CODE, CLAUDE_STATE, CLAUDE_STATE_KEYS, HARNESSES
from wardfs.home import Record
from wardfs.sandbox.layout import Layout
from wardfs.text import visible

Table = dict[str, Any]
User = tuple[int, int] | None


@contextmanager
def closed(
    seen: Layout, wards: list[Record], user: User, tell: Callable[[str], None]
) -> Iterator[None]:
    """Add the mounts to `seen`. `wards` are those that the sandbox may write."""
    tops = [each.directory for each in wards]
    homes = [
        (harness, place)
        for harness in HARNESSES.values()
        for place in map(home.resolved, harness.homes())
        if any(map(place.is_relative_to, tops)) and place.is_dir()
    ]
    with ExitStack() as stack:

        def own_folder() -> Path:
            folder = tempfile.TemporaryDirectory(prefix="wardfs-", ignore_cleanup_errors=True)
            os.chown(name := stack.enter_context(folder), *user or (-1, -1))
            return Path(name)

        for harness, top in homes:
            installed = [name for name in harness.installed_in if (top / name).is_dir()]
            for name in (*installed, *harness.downloads, *harness.per_session):
                place, is_own = _made(top, name, user), name in harness.per_session
                seen.bind(own_folder() if is_own else place, place, writable=is_own)
                seen.pin_parents(place)
        state, usual = home.resolved(Path.home() / CLAUDE_STATE), CLAUDE_CODE.usual_home()
        every = [each.directory for each in home.survey(everyones=True)[0]]
        is_warded = any(map(home.resolved(usual).is_relative_to, every))
        if is_warded and state.is_file() and not any(map(state.is_relative_to, every)):
            copy, before = own_folder() / CLAUDE_STATE, state.read_bytes()
            copy.write_bytes(before)
            os.chown(copy, *user or (-1, -1))
            seen.bind(copy, state, writable=True)
            stack.callback(_hand_back, before, copy, state, tell)
        yield


def _made(top: Path, name: str, user: User) -> Path:
    """Make a folder if it is missing, since only what exists can be mounted over."""
    place = top
    for part in name.split("/"):
        with suppress(FileExistsError):
            (place := place / part).mkdir(0o700)
            os.lchown(place, *user or (-1, -1))
    return home.resolved(place)


def _hand_back(before: bytes, copy: Path, state: Path, tell: Callable[[str], None]) -> None:
    """Carry what Claude Code noted in its copy over to the real file, less what names a command."""
    from wardfs.gate.rules import settings_text, state_keys  # which are slow to import

    def commands(settings: Table) -> object:
        return state_keys.reviewed(settings, CLAUDE_STATE_KEYS)

    try:
        if (after := copy.read_bytes()) == before:
            return
        texts = (before, after, state.read_bytes())
        base, changed, current = (settings_text.table(CLAUDE_STATE, each) for each in texts)
        merged = _merged(base, changed, current)
        if commands(merged) != commands(current):
            raise ValueError("it would change an MCP server or a permission")
        found = state.stat()
        disk.replace(state, json.dumps(merged, indent=2).encode(), found.st_mode & 0o777)
        os.lchown(state, found.st_uid, found.st_gid)
    except (OSError, ValueError, RecursionError) as error:
        tell(visible(f"What the sandbox wrote to {state} was dropped: {error}."))
        return
    if commands(changed) != commands(base):
        tell(
            f"The sandbox changed MCP servers or permissions in {visible(str(state))}, and that "
            "part was dropped. If you want the change, make it outside `wardfs run`."
        )


def _merged(base: Table, changed: Table, current: Table) -> Table:
    """`current`, with each change from `base` to `changed` that is to state."""
    merged = dict(current)
    for key in (*base, *changed):
        old, new, now = base.get(key, {}), changed.get(key), current.get(key, {})
        if f"!{key}" in CLAUDE_STATE_KEYS or (key in base and old == new):
            continue
        if key not in changed:
            merged.pop(key, None)
        elif isinstance(old, dict) and isinstance(new, dict) and isinstance(now, dict):
            merged[key] = _merged(old, new, now)
        else:
            merged[key] = new
    return merged
