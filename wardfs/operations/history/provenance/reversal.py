"""What some files would be if one process or session had never written to them.

1. A line that it first wrote goes, wherever that line stands now.
2. A line that it dropped comes back, below the line that it stood below. If it moved that line,
   the line goes from its new place. If another writer has moved or dropped it since, that stands.
3. All else stays.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from wardfs.operations.history.provenance.authors import Author
from wardfs.operations.history.provenance.blame import author_of
from wardfs.operations.history.provenance.lines import Line, Lines
from wardfs.operations.history.provenance.steps import key_of


@dataclass(slots=True)
class Reversal:
    lines: Lines
    is_theirs: Callable[[Author], bool]
    since: int  # its first event
    going: set[Line] = field(default_factory=set)
    coming: dict[str, list[Line]] = field(default_factory=lambda: defaultdict(list))  # by file
    written: list[Line] = field(default_factory=list)  # all that it first wrote, standing or not
    homeless: list[Line] = field(default_factory=list)  # dropped from a file that is gone since
    _later: dict[Line, Line] = field(default_factory=dict)

    def work_out(self) -> None:
        lines = self.lines
        every = (*(line for each in lines.standing.values() for line in each), *lines.ended)
        for line in (line for line in every if line.born.seq >= self.since):
            if earlier := lines.earlier(line):
                self._later.setdefault(earlier, line)
            if self._placed(lines.first(line)):
                self.written.append(line)
        self.going = {line for line in self.written if not line.ended}
        written = set(self.written)
        for line in lines.ended:
            if line not in written and self._dropped(line) and not self._placed(line):
                self._give_back(line)

    def was_continued(self, line: Line) -> bool:
        return line in self._later

    def text_of(self, path: str) -> list[Line]:
        """The file's lines, once those go and these come back."""
        standing = self.lines.standing.get(path, [])
        placed, below = {*standing, *self.coming[path]}, defaultdict(list)
        for line in self.coming[path]:
            below[self._anchor(line, path, placed)].append(line)
        result, waiting = [], [*reversed(standing), *reversed(below[None])]
        while waiting:
            result.append(line := waiting.pop())
            waiting += reversed(below[line])
        return [line for line in result if line not in self.going]

    def _placed(self, line: Line) -> bool:
        return line.born.seq >= self.since and self.is_theirs(author_of(self.lines, line))

    def _dropped(self, line: Line) -> bool:
        assert line.ended
        if line.ended.follows_a_gap or (
            not line.ended.is_removal and line.ended.version.seq < self.since
        ):
            return False
        authors = self.lines.authors
        return self.is_theirs(authors.of(authors.ending(line.path, line.ended)))

    def _give_back(self, line: Line) -> None:
        last = line
        while (later := self._later.get(last)) and self._placed(later):
            last = later
        if later or (last.ended and not self._dropped(last)):
            return
        if (home := self._home(line)) is None:
            self.homeless.append(line)
            return
        self.going.update([] if last.ended else [last])
        self.coming[home].append(line)

    def _home(self, line: Line) -> str | None:
        """Its file, under the name that others have given it since. None if they deleted it."""
        assert line.ended
        path, seq = line.path, line.ended.version.seq
        while removal := next(self._removals(path, seq), None):
            if not (target := removal.get("detail", {}).get("moved_to")):
                return path if self.lines.standing.get(path) else None
            path, seq = target, removal["seq"]
        return path

    def _removals(self, path: str, after: int) -> Iterator[dict[str, Any]]:
        authors = self.lines.authors
        later = (event for event in authors.removals(path) if event["seq"] > after)
        return (event for event in later if not self.is_theirs(authors.of(event)))

    def _anchor(self, line: Line, path: str, placed: set[Line]) -> Line | None:
        """The nearest line above it that the file has, or will have. None is the file's top."""
        above = line.after
        while above and above not in placed:
            later = self._later.get(above)
            is_renamed = later and above.ended and above.ended.is_removal and above.path != path
            above = later if is_renamed else above.after
        return above


def joined(lines: list[Line]) -> bytes:
    """The text of these lines. One that was last, and had no end, gets its neighbour's."""
    end = b"\r\n" if any(line.text.endswith(b"\r\n") for line in lines[:2]) else b"\n"
    inner = (line.text if line.text.endswith(b"\n") else line.text + end for line in lines[:-1])
    return b"".join((*inner, *(line.text for line in lines[-1:])))


def has_words(lines: list[Line]) -> bool:
    return any(key_of(line.text) for line in lines)
