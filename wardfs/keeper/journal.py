"""What a daemon notes for the next: tables, whose changes are appended to a file in memory.

The keeper holds the file, so it outlives a daemon and not the mount, and no path leads to it.
Each entry is one pickle, of a call and a list of changes. Values are Python's plain types.

An entry that names a call is *tentative*: it was written just before that call's answer. The next
entry, which may be empty, shows that the answer was given. If a daemon dies in between, and the
kernel sends that call again, the next daemon starts from the tables as they were before it.
"""

import os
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
    def __init__(self) -> None:
        self.tables: dict[Hashable, Table] = {}
        self.pending: list[tuple[Any, ...]] = []
        self._file: int | None = None
        self._keep: Callable[[str, int], None] = lambda name, descriptor: None
        self._room = 0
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
            os.close(self._file)
            self._file = None

    def rewrite(self) -> None:
        """Write the tables to a new file, which takes the old one's place when it is whole."""
        tables = {name: dict(table) for name, table in self.tables.items() if table}
        data, file = pickle.dumps((FORMAT, tables), _PROTOCOL), libc.memory_file(NAME)
        try:
            _write(file, data)
            self._keep(NAME, file)
        except BaseException:
            os.close(file)
            raise
        self.close()
        self._file, self._room, self.pending = file, _SLACK + 2 * len(data), []

    def flush(self, call: Call | None = None) -> None:
        if changes := self.pending:
            self.pending = []
            self.append(call, changes)

    def append(self, call: Call | None, changes: list[tuple[Any, ...]]) -> None:
        if self._file is not None:
            data = pickle.dumps((call, changes), _PROTOCOL)
            _write(self._file, data)
            self._room -= len(data)
            self._is_tentative = call is not None

    def answered(self) -> None:
        """Note that the last call has had its answer. Call this before the next is read."""
        if self._is_tentative and self._file is not None:
            self._is_tentative = False
            _write(self._file, _ANSWERED)
        if self._room < 0 and not self.pending:
            self.rewrite()


class Reading:
    """The journal of an earlier daemon."""

    def __init__(self, descriptor: int) -> None:
        self._tentative: tuple[Call, list[tuple[Any, ...]]] | None = None
        # A description of its own, since the offset of this one is shared with the keeper.
        with open(f"/proc/self/fd/{descriptor}", "rb") as file:
            self.format, self.tables = pickle.load(file)
            with suppress(EOFError, pickle.UnpicklingError):  # a death may cut the last one short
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


def _write(file: int, data: bytes) -> None:
    done = os.write(file, data)
    while done < len(data):
        done += os.write(file, memoryview(data)[done:])
