"""Putting our entries into a harness's settings files, and taking them out again."""

import codecs
import copy
import json
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from wardfs.errors import BadInput, Refused
from wardfs.harness import jsontext, yamltext
from wardfs.text import visible

_LARGEST = 64 << 20
_OPENS, _CLOSES = b"<!-- wardfs -->", b"<!-- /wardfs -->"
_PARAGRAPH = re.compile(rb"%s.*?%s(\r?\n){0,2}" % (_OPENS, _CLOSES), re.DOTALL)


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

    def must_be_current(self) -> None:
        if content(self.file) != self.before:
            raise Refused(f"{visible(str(self.file))} has just changed. Run the command again.")

    def carry_out(self) -> None:
        """Write the file: through a symlink, as dotfiles often are, and never by halves."""
        file = self.file.resolve()
        self.must_be_current()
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
        raise unusable(file, "it is not a file of under 64 MiB")
    return file.read_bytes()


def value(file: Path) -> Any:
    text = _text(file, content(file))
    try:
        if file.suffix == ".toml":
            return tomlkit.parse(text).unwrap()
        return yamltext.read(text) if file.suffix == ".yaml" else jsontext.read(text)
    except (ValueError, TOMLKitError) as error:
        raise unusable(file, str(error)[:200]) from error


def values(file: Path) -> dict[str, Any]:
    if not isinstance(found := value(file), dict):
        raise unusable(file, "it holds no settings object")
    return found


def impurity(file: Path, *, takes_mark: bool = False) -> str | None:
    """What makes a harness that reads only plain JSON ignore all of this file, if anything does."""
    data = content(file) or b""
    if data.startswith(codecs.BOM_UTF8) and not takes_mark:
        return "a byte order mark (BOM)"
    try:
        json.loads(_text(file, data).strip() or "{}")
    except json.JSONDecodeError as error:
        return f"a comment, a trailing comma or other such syntax, at line {error.lineno}"
    return None


def paragraph(file: Path, text: str) -> Rewrite:
    """Put our one paragraph at the top of an instruction file, or with no text take it out."""
    before = content(file)
    old = before or b""
    end = b"\r\n" if b"\r\n" in old else b"\n"
    new = end.join([_OPENS, text.encode(), _CLOSES, b"", b""]) if text else b""
    after, count = _PARAGRAPH.subn(lambda _: new, old, 1)
    if not count:  # front matter must stay first
        head = re.match(rb"(\xef\xbb\xbf)?(---\r?\n.*?\n---\r?\n)?", old, re.DOTALL)
        place = head.end() if head else 0
        after = old[:place] + new + old[place:]
    if after == old:
        return Rewrite(file, before, before)
    return Rewrite(file, before, after if after or file.is_symlink() else None)


def rewrite(
    file: Path, put_in: Sequence[Setting], taken_out: Sequence[Setting], must_stay: bool
) -> Rewrite:
    """Put some entries in and take others out. A file left empty goes, unless it must stay."""
    before = content(file)
    text, now = _text(file, before), values(file)
    wanted = tomlkit.parse(text) if file.suffix == ".toml" else copy.deepcopy(now)
    for entry in put_in:
        _put_in(file, wanted, entry)
    for entry in taken_out:
        _take_out(wanted, entry, entry.keys)
    if wanted == now:
        return Rewrite(file, before, before)
    changed = {".toml": _toml, ".yaml": yamltext.changed}.get(file.suffix, jsontext.changed)
    try:
        text = changed(text, wanted)
    except ValueError as error:
        raise unusable(file, str(error)[:200]) from error
    if text.strip() in ("", "{}") and not (must_stay or file.is_symlink()):
        return Rewrite(file, before, None)
    mark = codecs.BOM_UTF8 * (before or b"").startswith(codecs.BOM_UTF8)
    return Rewrite(file, before, mark + text.encode())


def _text(file: Path, data: bytes | None) -> str:
    try:
        return (data or b"").decode("utf-8-sig")
    except UnicodeError as error:
        raise unusable(file, "it is not UTF-8 text") from error


def _toml(old: str, document: Any) -> str:
    """Print TOML with the old line ends: tomlkit's are LF, and it leaves a blank line behind."""
    text = tomlkit.dumps(document).rstrip("\r\n") + (
        old[len(old.rstrip("\r\n")) :] if old else "\n"
    )
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in old else text


def _put_in(file: Path, holder: Any, entry: Setting) -> None:
    *above, last = entry.keys
    for key in above:
        if holder.get(key) is None:
            holder[key] = {}
        if not isinstance(holder := holder[key], dict):
            raise unusable(file, f"its {key} is not a table of settings")
    if entry.is_ours is None:
        if holder.get(last) != entry.value:
            holder[last] = entry.value
    elif holder.get(last) is None:
        holder[last] = [entry.value]
    elif not isinstance(items := holder[last], list):
        raise unusable(file, f"its {last} is not a list")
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


def unusable(file: Path, cause: str) -> BadInput:
    return BadInput(
        f"Nothing was changed: {visible(str(file))} cannot be used ({visible(cause)}). "
        "Put that right, and run this again."
    )


def dig(found: Any, *keys: str) -> Any:
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found
