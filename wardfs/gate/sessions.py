"""Which of a harness's sessions a write belongs to, and what that session has read from outside.

A gateway is one process for many sessions, so only its hooks can say. The familiar can forge them,
and so a session only labels a change or tightens its verdict.

A write belongs to the sessions that have a tool call open, and to those that had one when its
process began. Failing that, it belongs to those whose turn is under way, or else to any of that
harness's. If that leaves more than one, its session is unknown, and it has the sources of them all.
"""

import json
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from wardfs.gate.change import Writer
from wardfs.store.store import Store

T = TypeVar("T")
UNKNOWN = "unknown"
Phase = Literal["turn", "tool", "done", "idle"]  # a turn or a tool call begins, or it ends

_MOST_HARNESSES = 64
_MOST_SESSIONS = 200
_MOST_SOURCES = 8
_CALLS_REMEMBERED = 32
_LONGEST_CALL = 3600  # seconds. A call that is denied never says that it has ended
_TICK = 0.02  # seconds, to which the start of a process is known
_SOURCES = "sources"


@dataclass(slots=True)
class _Session:
    calls: int = 0  # that are open
    is_running: bool = False
    since: float = 0  # when the first of those began
    heard: float = 0
    past: deque[tuple[float, float]] = field(
        default_factory=lambda: deque(maxlen=_CALLS_REMEMBERED)
    )

    def had_a_call(self, moment: float, slack: float = 0) -> bool:
        spans = [*self.past, *([(self.since, self.heard + _LONGEST_CALL)] if self.calls else [])]
        return any(start - slack <= moment <= end for start, end in spans)


@dataclass(slots=True)
class _Harness:
    is_alive: Callable[[], bool]
    sessions: OrderedDict[str, _Session] = field(default_factory=OrderedDict)

    def calling(self, moment: float, slack: float = 0) -> set[str]:
        return {name for name, each in self.sessions.items() if each.had_a_call(moment, slack)}


class Sessions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._harnesses: OrderedDict[str, _Harness] = OrderedDict()  # by the end of a chain's link
        self._sources: dict[str, list[str]] | None = None

    def hear(self, pid: int, is_alive: Callable[[], bool], name: str, phase: Phase) -> None:
        """Take in what a hook of the harness `pid` says of one of its sessions."""
        harness = self._harnesses.pop(f"{pid}]", None)
        harness = harness if harness and harness.is_alive() else _Harness(is_alive)
        session, now = harness.sessions.pop(name, _Session()), self._now()
        _keep_last(self._harnesses, f"{pid}]", harness, _MOST_HARNESSES)
        _keep_last(harness.sessions, name, session, _MOST_SESSIONS)
        calls = {"tool": session.calls + 1, "done": max(0, session.calls - 1)}.get(phase, 0)
        if calls and not session.calls:
            session.since = now
        elif session.calls and not calls:
            session.past.append((session.since, now))
        session.calls, session.is_running, session.heard = calls, phase != "idle", now

    def note_source(self, name: str, source: str) -> None:
        """Remember, across restarts, that the session has read this."""
        every = self._all_sources()
        if source not in (known := every.get(name, [])):
            every.pop(name, None)
            _keep_last(every, name, [*known[1 - _MOST_SOURCES :], source], _MOST_SESSIONS)
            self._store.remember(_SOURCES, json.dumps(every))

    def labelled(self, writer: Writer) -> Writer:
        """The writer with its session and that session's sources, if a harness is behind it."""
        if writer.is_principal or not (harness := self._behind(writer)):
            return writer
        started, sessions = writer.process.started, harness.sessions
        names = harness.calling(self._now()) | (
            harness.calling(started, _TICK) if started else set()
        )
        names = (
            names or {name for name, each in sessions.items() if each.is_running} or set(sessions)
        )
        sources = (source for name in sorted(names) for source in self._all_sources().get(name, ()))
        return replace(
            writer,
            session=min(names) if len(names) == 1 else UNKNOWN,
            sources=tuple(dict.fromkeys(sources))[-_MOST_SOURCES:],
        )

    def note_write(self, writer: Writer, path: str) -> None:
        if writer.session not in (None, UNKNOWN):
            writer.process.written_for[path] = str(writer.session), self._now()
        else:
            writer.process.written_for.pop(path, None)

    def has_not_seen(self, writer: Writer, path: str) -> bool:
        """Has its process written the file for another session, since it last read it for this?"""
        other, when = writer.process.written_for.get(path, (writer.session, 0))
        if writer.session in (other, None, UNKNOWN) or not (harness := self._behind(writer)):
            return False
        reads = (moment for moment in writer.process.reads.get(path, ()) if moment > when)
        return all(writer.session not in (harness.calling(t) or [writer.session]) for t in reads)

    def _behind(self, writer: Writer) -> _Harness | None:
        for link in writer.chain if self._harnesses else ():
            if (harness := self._harnesses.get(link.rpartition("[")[2])) and harness.is_alive():
                return harness
        return None

    def _all_sources(self) -> dict[str, list[str]]:
        if self._sources is None:
            self._sources = json.loads(self._store.recall(_SOURCES) or "{}")
        return self._sources

    def _now(self) -> float:
        return self._store.windows.uptime()[1]


def _keep_last(known: dict[str, T], key: str, value: T, most: int) -> None:
    known[key] = value
    if len(known) > most:
        del known[next(iter(known))]
