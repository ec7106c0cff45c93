"""The files that a leased command is writing, and whether another process has had a hand in one.

Tools write a temporary file, and rename it into place. Anyone can write to that file in between,
and must not get a text past the gate by it.
"""

from collections.abc import Iterator

from wardfs import paths

_MOST = 1 << 14  # a temporary file is renamed long before so many others are made


class Drafts:
    def __init__(self) -> None:
        self._is_own: dict[str, bool] = {}  # oldest first
        self._folders: set[str] = set()  # those that have held one

    def keep_in(self, table: dict[str, bool]) -> None:
        """Go on from what is in this mapping, and keep all in it from now on."""
        self._is_own = table
        self._folders = {each for name in table for each in paths.folders_of(name)}

    def begin(self, path: str, *, is_own: bool = True) -> None:
        self._is_own.pop(path, None)
        self._is_own[path] = is_own
        if len(self._is_own) > _MOST:
            del self._is_own[next(iter(self._is_own))]
        self._folders.update(paths.folders_of(path))
        if len(self._folders) > 4 * _MOST:
            self._folders = {each for name in self._is_own for each in paths.folders_of(name)}

    def go_on(self, path: str) -> None:
        """Note that the command writes to a file, and keeps some of what is there."""
        self.begin(path, is_own=self._is_own.get(path, True))

    def spoil(self, path: str) -> None:
        """Note that another process changes what is at this name."""
        for each in (*self._within(path), *paths.folders_of(path)):
            if each in self._is_own:
                self._is_own[each] = False

    def move(self, source: str, target: str) -> None:
        moved = {
            target + each[len(source) :]: self._is_own.pop(each) for each in self._within(source)
        }
        for path, is_own in ({target: True} | moved).items():
            self.begin(path, is_own=is_own)

    def is_own(self, path: str) -> bool:
        return self._is_own.get(path, False)

    def is_spoilt(self, path: str) -> bool:
        return not all(self._is_own[each] for each in self._within(path))

    def own(self) -> Iterator[str]:
        return (path for path, is_own in self._is_own.items() if is_own)

    def _within(self, top: str) -> list[str]:
        if top in self._folders:
            return [each for each in self._is_own if paths.is_within(each, top)]
        return [top] if top in self._is_own else []
