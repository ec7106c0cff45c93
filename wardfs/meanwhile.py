"""Lets readers of other files be answered in the middle of long work.

Inside `reads_served`, the mount takes requests whenever the work calls `give_way`, and for as long
as it waits in `aside`. It answers only those that change nothing, and that are about no path which
the work has named. Every other request, and every other task of the daemon, waits as it would
have. So a commit is still one step, and nothing that it has judged can change under it.

Anywhere else, such as in a command or on another thread, these functions simply do their work.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Set
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

LARGE = 1 << 18  # bytes. Less is handled sooner than a thread starts

_PIECE = 1 << 17  # bytes that are copied between two turns
_LINES = 1 << 15  # bytes that are searched
_TURN = 0.0005  # seconds of work between two turns
_FIRST_TURN = 0.002  # an ordinary save is over by then

# Answers the requests that wait. Given a descriptor, it goes on until that can be read.
Server = Callable[[int | None], None]


@dataclass(slots=True)
class _Work:
    serve: Server
    changing: set[str]
    next_turn: float


_server: Server | None = None
_work = ContextVar[_Work | None]("work", default=None)
_interrupted: _Work | None = None


@contextmanager
def served_by(server: Server) -> Iterator[None]:
    global _server
    _server = server
    try:
        yield
    finally:
        _server = None


@contextmanager
def reads_served(but: Iterable[str] = ()) -> Iterator[None]:
    """Serve reads during this block, which must not await, except of these files and folders.

    Paths that an inner block names stay excepted until the outermost has ended.
    """
    if work := _work.get():
        work.changing.update(but)
    if work or _interrupted or _server is None:
        yield
        return
    outer = _work.set(_Work(_server, set(but), monotonic() + _FIRST_TURN))
    try:
        yield
    finally:
        _work.reset(outer)


def changing() -> Set[str] | None:
    """The paths of the work that the present request interrupts, or None if it interrupts none."""
    return _interrupted.changing if _interrupted else None


def give_way() -> None:
    if (work := _work.get()) and monotonic() >= work.next_turn:
        _serve(work, None)


def aside(size: int, call: Callable[[], T]) -> T:
    """Make a call that releases the GIL, on another thread if it handles many bytes."""
    if size < LARGE or not (work := _work.get()):
        return call()
    outcome, done = Future[T](), os.eventfd(0)

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)
        os.eventfd_write(done, 1)

    thread = threading.Thread(target=run, name="aside")
    try:
        thread.start()
        try:
            _serve(work, done)
        finally:
            thread.join()
    finally:
        os.close(done)
    return outcome.result()


def paced(items: Iterable[T], at_once: int = 512) -> Iterator[T]:
    """The same items, giving way after each so many."""
    rest = iter(items)
    while batch := list(islice(rest, at_once)):
        yield from batch
        give_way()


def pieces(start: int, end: int) -> Iterator[tuple[int, int]]:
    """Cut a range of offsets, and give way between the parts."""
    for first in range(start, end, _PIECE):
        yield first, min(end, first + _PIECE)
        give_way()


def whole_lines(data: bytes | bytearray) -> Iterator[bytes]:
    """Cut a text after line ends, and give way between the parts."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _LINES) + 1 or len(data)
        yield bytes(data[start:end])
        start = end
        give_way()


def frozen(data: bytes | bytearray, start: int = 0, end: int | None = None) -> bytes:
    """`bytes(data[start:end])`, which for a large text is long work."""
    end = len(data) if end is None else end
    if end - start < LARGE or (isinstance(data, bytes) and end - start == len(data)):
        return bytes(data[start:end])
    copy = BytesIO()
    for first, last in pieces(start, end):
        copy.write(data[first:last])
    return copy.getvalue()


def thawed(data: bytes | bytearray, end: int) -> bytearray:
    """`bytearray(data[:end])`, likewise."""
    copy = bytearray()
    for first, last in pieces(0, end):
        copy += data[first:last]
    return copy


def _serve(work: _Work, until: int | None) -> None:
    global _interrupted
    outer, _interrupted = _work.set(None), work
    try:
        work.serve(until)
    finally:
        _work.reset(outer)
        _interrupted, work.next_turn = None, monotonic() + _TURN
