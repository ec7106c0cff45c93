"""Moves lines from a note to its archive, by the two ordinary writes that the gate lets land."""

from codecs import BOM_UTF8
from pathlib import Path

from wardfs.harness.door import Failed
from wardfs.text import counted


def move(note: Path, archive: Path, lines: str) -> str:
    """Append the lines to the archive, and then take them out of the note."""
    wanted = [line.strip() for line in lines.encode(errors="replace").splitlines() if line.strip()]
    if not wanted:
        raise Failed("There are no lines to move. Give them as they stand in the file.")
    with note.open("r+b") as file:
        text = file.read()
        mark = BOM_UTF8 if text.startswith(BOM_UTF8) else b""
        kept, moved = _sorted_out(text[len(mark) :].splitlines(keepends=True), wanted, note.name)
        _append(archive, moved, b"\r\n" if b"\r\n" in text else b"\n")
        file.seek(0)
        file.write(mark + b"".join(kept))
        file.truncate()
    return f"Moved {counted(len(moved), 'line')} from {note} to {archive}."


def _sorted_out(
    lines: list[bytes], wanted: list[bytes], name: str
) -> tuple[list[bytes], list[bytes]]:
    """The lines that stay, and those that go. Of equal lines, the next in order is taken."""
    places: dict[bytes, list[int]] = {}
    for place, line in enumerate(lines):
        places.setdefault(line.strip(), []).append(place)
    taken, last = set(), -1
    for line in wanted:
        if not (found := places.get(line)):
            raise Failed(
                f"Nothing was moved: {name} has no line {line.decode()[:200]!r}. "
                "Read the file again, and give whole lines."
            )
        last = next((place for place in found if place > last), found[0])
        found.remove(last)
        taken.add(last)
    kept = [line for place, line in enumerate(lines) if place not in taken]
    return kept, [lines[place] for place in sorted(taken)]


def _append(archive: Path, lines: list[bytes], end: bytes) -> None:
    archive.parent.mkdir(parents=True, exist_ok=True)
    old = archive.read_bytes() if archive.exists() else b""
    start = end if old and not old.endswith(b"\n") else b""
    with archive.open("ab", buffering=0) as out:
        out.write(start + b"".join(line.rstrip(b"\r\n") + end for line in lines))
