"""Putting our entries into a harness's settings files, and taking them out again."""

import codecs
import copy
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from wardfs.errors import BadInput, Refused
from wardfs.harness import jsontext
from wardfs.text import visible

_LARGEST = 64 << 20


@dataclass(frozen=True, slots=True)
class Setting:
    """A `value` to go under these keys. With `is_ours`, it goes into the list that is there."""

    keys: tuple[str, ...]
    value: Any
    is_ours: Callable[[Any], bool] | None = None


@dataclass(frozen=True, slots=True)
class Rewrite:
    """A settings file before and after. None stands for no file."""

    file: Path
    before: bytes | None
    after: bytes | None

    def carry_out(self) -> None:
        """Write the file: through a symlink, as dotfiles often are, and never by halves."""
        file = self.file.resolve()
        if content(file) != self.before:
            raise Refused(f"{visible(str(self.file))} has just changed. Run the command again.")
        if self.after is None:
            file.unlink()
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, suffix=".tmp", delete=False) as out:
            try:
                out.write(self.after)
                out.flush()
                os.fsync(out.fileno())
                if self.before is not None:
                    found = file.stat()
                    os.chown(out.name, found.st_uid, found.st_gid)
                    os.chmod(out.name, found.st_mode)
                os.replace(out.name, file)
            finally:
                Path(out.name).unlink(missing_ok=True)


def content(file: Path) -> bytes | None:
    if not file.exists():
        return None
    if not file.is_file() or file.stat().st_size > _LARGEST:
        raise _unusable(file, "it is not a file of under 64 MiB")
    return file.read_bytes()


def values(file: Path) -> dict[str, Any]:
    return _parsed(file, content(file) or b"")[1]


def rewrite(file: Path, entries: Sequence[Setting], *, remove: bool) -> Rewrite:
    before = content(file)
    text, now = _parsed(file, before or b"")
    wanted = tomlkit.parse(text) if file.suffix == ".toml" else copy.deepcopy(now)
    for entry in entries:
        if remove:
            _take_out(wanted, entry, entry.keys)
        else:
            _put_in(file, wanted, entry)
    if wanted == now:
        return Rewrite(file, before, before)
    text = _toml(text, wanted) if file.suffix == ".toml" else jsontext.changed(text, wanted)
    if text.strip() in ("", "{}") and not file.is_symlink():
        return Rewrite(file, before, None)
    mark = codecs.BOM_UTF8 * (before or b"").startswith(codecs.BOM_UTF8)
    return Rewrite(file, before, mark + text.encode())


def _parsed(file: Path, data: bytes) -> tuple[str, dict[str, Any]]:
    try:
        text = data.decode("utf-8-sig")
        found = tomlkit.parse(text).unwrap() if file.suffix == ".toml" else jsontext.read(text)
    except (ValueError, TOMLKitError) as error:
        raise _unusable(file, str(error)[:200]) from error
    if not isinstance(found, dict):
        raise _unusable(file, "it holds no settings object")
    return text, found


def _toml(old: str, document: Any) -> str:
    """Print TOML with the old line ends: tomlkit's are LF, and it leaves a blank line behind."""
    text = tomlkit.dumps(document).rstrip("\r\n") + (
        old[len(old.rstrip("\r\n")) :] if old else "\n"
    )
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in old else text


def _put_in(file: Path, holder: Any, entry: Setting) -> None:
    *above, last = entry.keys
    for key in above:
        holder.setdefault(key, {})
        if not isinstance(holder := holder[key], dict):
            raise _unusable(file, f"its {key} is not a table of settings")
    if entry.is_ours is None:
        if holder.get(last) != entry.value:
            holder[last] = entry.value
    elif not isinstance(items := holder.setdefault(last, []), list):
        raise _unusable(file, f"its {last} is not a list")
    elif [item for item in items if entry.is_ours(item)] != [entry.value]:
        holder[last] = [*(item for item in items if not entry.is_ours(item)), entry.value]


def _take_out(holder: Any, entry: Setting, keys: tuple[str, ...]) -> bool:
    """What that leaves empty goes too. True if anything went."""
    key, rest = keys[0], keys[1:]
    if not isinstance(holder, dict) or key not in holder:
        return False
    if rest:
        if not _take_out(holder[key], entry, rest):
            return False
    elif entry.is_ours:
        if not isinstance(holder[key], list) or not any(map(entry.is_ours, holder[key])):
            return False
        holder[key] = [item for item in holder[key] if not entry.is_ours(item)]
    if not holder[key] or not (rest or entry.is_ours):
        del holder[key]
    return True


def _unusable(file: Path, cause: str) -> BadInput:
    return BadInput(
        f"Nothing was changed: {visible(str(file))} cannot be used ({visible(cause)}). "
        "Put that right, and run this again."
    )


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
