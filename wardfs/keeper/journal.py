"""What a daemon notes for the next: tables, whose changes are appended to a file in memory.

The keeper holds the file, so it outlives a daemon and not the mount, and no path leads to it.
Each entry is one pickle, of a call and a list of changes. Values are Python's plain types.

An entry that names a call is *tentative*: it was written just before that call's answer. The next
entry, which may be empty, shows that the answer was given. If a daemon dies in between, and the
kernel sends that call again, the next daemon starts from the tables as they were before it.
"""

import mmap
import pickle
from collections import OrderedDict
from collections.abc import Callable, Container, Hashable
from contextlib import suppress
from typing import Any

from wardfs import libc

FORMAT = 1
NAME = "journal"

Call = tuple[str, int, int]  # its name, and two numbers that tell it from others in flight
Tables = dict[Hashable, dict[Any, Any]]

_ABSENT = object()
_PROTOCOL = 5
_ANSWERED = pickle.dumps((None, ()), _PROTOCOL)
_SLACK = 1 << 20  # bytes of changes, before the tables are written out anew


class Table(OrderedDict[Any, Any]):
    """A mapping whose changes go into the journal. A value must not be changed in place."""

    def __init__(self, journal: "Journal", name: Hashable) -> None:
        super().__init__()
        self._journal: Journal | None = journal
        self._name = name

    def __setitem__(self, key: Any, value: Any) -> None:
        if self.get(key, _ABSENT) != value:
            self.put(key, value)

    def put(self, key: Any, value: Any) -> None:
        """Set a value that is known to be new."""
        OrderedDict.__setitem__(self, key, value)
        if self._journal:
            self._journal.pending.append((self._name, key, value))

    def __delitem__(self, key: Any) -> None:
        OrderedDict.__delitem__(self, key)
        if self._journal:
            self._journal.pending.append((self._name, key))

    def pop(self, key: Any, *default: Any) -> Any:
        if default and key not in self:
            return default[0]
        value = self[key]
        del self[key]
        return value

    def popitem(self, last: bool = True) -> tuple[Any, Any]:
        key = next(reversed(self) if last else iter(self))
        return key, self.pop(key)

    def put_now(self, key: Any, value: Any) -> None:
        """Write a change at once, ahead of those that wait for the end of their call."""
        OrderedDict.__setitem__(self, key, value)
        if self._journal:
            self._journal.append(None, [(self._name, key, value)])

    def remove_now(self, key: Any) -> None:
        OrderedDict.__delitem__(self, key)
        if self._journal:
            self._journal.append(None, [(self._name, key)])

    def close(self) -> None:
        """Take it out of the journal. It goes on as a plain mapping."""
        if self._journal:
            del self._journal.tables[self._name]
            self._journal.pending.append((self._name,))
            self._journal = None


class Journal:
    """The file is mapped, since a system call for each entry would show in the cost of a read."""

    def __init__(self) -> None:
        self.tables: dict[Hashable, Table] = {}
        self.pending: list[tuple[Any, ...]] = []
        self._file: mmap.mmap | None = None
        self._keep: Callable[[str, int], None] = lambda name, descriptor: None
        self._end = self._full_at = 0
        self._is_tentative = False

    def table(self, name: Hashable) -> Table:
        if name not in self.tables:
            self.tables[name] = Table(self, name)
        return self.tables[name]

    def begin(self, keep: Callable[[str, int], None]) -> None:
        """Start writing. `keep` gives a descriptor to the keeper."""
        self._keep = keep
        self.rewrite()

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def rewrite(self) -> None:
        """Write the tables to a new file, which takes the old one's place when it is whole."""
        tables = {name: dict(table) for name, table in self.tables.items() if table}
        data = pickle.dumps((FORMAT, tables), _PROTOCOL)
        with open(libc.memory_file(NAME), "r+b") as file:
            file.write(data)
            file.truncate(size := 2 * len(data) + _SLACK)
            mapped = mmap.mmap(file.fileno(), size)
            self._keep(NAME, file.fileno())
        self.close()
        self._file, self._end, self._full_at = mapped, len(data), size - _SLACK // 2
        self.pending.clear()

    def flush(self, call: Call | None = None) -> None:
        if self.pending:
            self.append(call, self.pending)
            self.pending.clear()

    def append(self, call: Call | None, changes: list[tuple[Any, ...]]) -> None:
        self._write(pickle.dumps((call, changes), _PROTOCOL))
        self._is_tentative = call is not None

    def answered(self) -> None:
        """Note that the last call has had its answer. Call this before the next is read."""
        if self._is_tentative:
            self._is_tentative = False
            self._write(_ANSWERED)
        if self._end > self._full_at and not self.pending:
            self.rewrite()

    def _write(self, data: bytes) -> None:
        """Its first byte goes last. Until then a reader finds a zero there, which ends the file."""
        if (file := self._file) is not None:
            start, end = self._end, self._end + len(data)
            if end > len(file):
                file.resize(end + _SLACK)
            file[start + 1 : end] = data[1:]
            file[start], self._end = data[0], end


class Reading:
    """The journal of an earlier daemon."""

    def __init__(self, descriptor: int) -> None:
        self._tentative: tuple[Call, list[tuple[Any, ...]]] | None = None
        # A description of its own, since the offset of this one is shared with the keeper.
        with open(f"/proc/self/fd/{descriptor}", "rb") as file:
            self.format, self.tables = pickle.load(file)
            with suppress(EOFError, pickle.UnpicklingError):  # the end, or a half-written entry
                while self.format == FORMAT:
                    call, changes = pickle.load(file)
                    self.settle(resent=())
                    if call:
                        self._tentative = call, changes
                    else:
                        _apply(self.tables, changes)

    def settle(self, resent: Container[Call]) -> None:
        """Take in the last call's changes, unless the kernel is sending that call again."""
        if self._tentative and self._tentative[0] not in resent:
            _apply(self.tables, self._tentative[1])
        self._tentative = None

    def __getitem__(self, name: Hashable) -> dict[Any, Any]:
        found: dict[Any, Any] = self.tables.get(name, {})
        return found


def _apply(tables: Tables, changes: list[tuple[Any, ...]]) -> None:
    for change in changes:
        match change:
            case name, key, value:
                tables.setdefault(name, {})[key] = value
            case name, key:
                tables.get(name, {}).pop(key, None)
            case (name,):
                tables.pop(name, None)
