"""A keeper's life: start a daemon, hold what it hands over, and replace it when it goes.

Calls on the mount wait while no daemon serves. After `_LONGEST_WAIT` the keeper fails them, until
one does. If ten in a row die before they serve, it lets go of the mount, which is then dead.
"""

import os
import resource
import select
import signal
import socket
import time
from collections import deque
from contextlib import suppress

from wardfs import libc
from wardfs.keeper import device, link
from wardfs.keeper.children import Children
from wardfs.keeper.link import DEVICE, LISTENER, WATCH
from wardfs.keeper.nap import Nap
from wardfs.keeper.pid_file import PidFile
from wardfs.keeper.readiness import SILENCE, Readiness

GAVE_UP = os.EX_TEMPFAIL  # its exit status, if it leaves a dead mount

_LONGEST_WAIT = 10  # seconds
# Seconds before a start, by how many in a row have failed. Together they outlast a `pip install`.
_PAUSES = (0, 0, 0.2, 0.5, 1, 2, 3, 4, 5, 5)
_DEATHS, _WITHIN, _ALARM_EVERY = 5, 600, 3600  # so many deaths in so many seconds are told of
_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_PATIENCE = 5  # seconds, for a daemon to take a message
_NEVER = float("inf")


class _Daemon:
    def __init__(self, pid: int, connection: socket.socket) -> None:
        self.pid, self.link = pid, connection
        self.heard = time.monotonic()
        self.formats: str | None = None  # once it is loaded
        self.has_device = self.is_serving = False
        self.failure = ""
        self.status: int | None = None  # once it has been waited for

    def say(self, word: str, text: str = "", descriptor: int | None = None) -> bool:
        return link.send(self.link, word, text, descriptor)


class Keeper:
    def __init__(self, front: str, children: Children, readiness: Readiness) -> None:
        self._children, self._readiness, self._pid_file = children, readiness, PidFile(front)
        self._kept: dict[str, int] = {}
        self._current: _Daemon | None = None  # it has been given what is kept
        self._next: _Daemon | None = None  # it is loading, or waits for the current one to leave
        self._start_at = 0.0
        self._nap: Nap | None = None
        self._is_mounted = self._is_ending = False
        self._exit: int | None = None
        self._unserved_since = self._refuse_from = _NEVER
        self._is_refusing = self._has_refused = self._is_stuck = False
        self._failures = 0
        self._death = self._stop = ""
        self._deaths: deque[float] = deque(maxlen=_DEATHS)
        self._alarmed = -_NEVER

    def run(self) -> int:
        """Keep the ward until its mount ends, and return an exit status."""
        os.chdir("/")
        libc.hide_memory()
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        signals, bell = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
        for number in (*_STOPS, signal.SIGCHLD):
            signal.signal(number, lambda *_: None)
        while self._exit is None:
            self._turn(signals)
        self._children.dismiss_lookout()
        return self._exit

    def _turn(self, signals: int) -> None:
        daemons = {each.link.fileno(): each for each in (self._current, self._next) if each}
        names = (DEVICE, LISTENER, WATCH) if self._nap else (DEVICE,) if self._is_refusing else ()
        callers = [self._kept[name] for name in names if name in self._kept]
        waiting = select.poll()
        for each in (signals, *daemons, *callers):
            waiting.register(each, select.POLLIN)
        pause = self._pause()
        ready = dict(waiting.poll(None if pause == _NEVER else max(0, pause) * 1000 + 1))
        if self._nap and (ready.keys() & callers or self._nap.is_over()):
            self._wake()
        elif self._is_refusing and (events := ready.get(self._kept[DEVICE])):
            device.refuse(self._kept[DEVICE])
            if events & select.POLLERR:  # it has been unmounted, which the daemon will record
                self._is_refusing = False
        for daemon in (each for number, each in daemons.items() if number in ready):
            if daemon in (self._current, self._next):
                self._hear(daemon)
        if signals in ready:
            self._take_signals(os.read(signals, 64))
        if self._exit is None:
            self._mind_the_time()

    def _pause(self) -> float:
        silent = (self._deadline(each) for each in (self._current, self._next) if each)
        pause = min(self._start_at, self._refuse_from, *silent) - time.monotonic()
        pause = min(pause, self._readiness.watchdog / 4 or _NEVER)
        return min(pause, self._nap.seconds_to_next_look()) if self._nap else pause

    def _deadline(self, daemon: _Daemon) -> float:
        """When it is taken to hang. One that serves reports only if systemd asks for that."""
        if daemon.is_serving:
            return daemon.heard + (self._readiness.watchdog or _NEVER)
        is_waiting_for_us = daemon is self._next and daemon.formats is not None
        return _NEVER if is_waiting_for_us else daemon.heard + SILENCE

    def _mind_the_time(self) -> None:
        now = time.monotonic()
        if now >= self._start_at:
            self._start()
        if now >= self._refuse_from and DEVICE in self._kept:
            self._refuse_from, self._is_refusing, self._has_refused = _NEVER, True, True
            device.resend(self._kept[DEVICE])
        for daemon in (self._current, self._next):
            if daemon and now >= self._deadline(daemon):
                daemon.heard, daemon.failure = now, "it hung, and was killed"
                self._signal(daemon, signal.SIGKILL)
        if not self._is_stuck:
            self._readiness.alive()

    def _signal(self, daemon: _Daemon, number: int) -> None:
        try:
            if daemon.status is None:
                os.kill(daemon.pid, number)
        except PermissionError:  # a unit of an earlier release: systemd's watchdog must do it
            self._is_stuck = True

    def _take_signals(self, numbers: bytes) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                self._children.note_end(ended[0])
                for daemon in (self._current, self._next):
                    if daemon and daemon.pid == ended[0]:
                        daemon.status = ended[1]
        for number in set(numbers).intersection(_STOPS):
            self._stop = f"the keeper got {signal.Signals(number).name}"
            if self._nap:
                self._wake()  # only a daemon can put the end on the record
            elif self._current and self._current.is_serving:
                self._current.say("stop", self._stop)
            elif not self._is_mounted and (first := self._current or self._next):
                self._signal(first, signal.SIGTERM)

    def _wake(self) -> None:
        self._nap = None
        self._pid_file.write()
        self._note_unserved()
        self._start()

    def _note_unserved(self) -> None:
        """Count the calls' wait from the last daemon that served, whatever others have tried."""
        self._unserved_since = min(self._unserved_since, time.monotonic())
        self._refuse_from = self._unserved_since + _LONGEST_WAIT

    def _start(self) -> None:
        self._start_at = _NEVER
        if self._next:
            return
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            try:
                self._next = _Daemon(self._children.start_daemon(theirs.fileno()), ours)
                ours.settimeout(_PATIENCE)
            except OSError as error:
                ours.close()
                self._note_failure(f"it could not be run: {error.strerror}", 1)

    def _promote(self) -> None:
        """Once the next daemon is loaded, ask the last to leave, and then give all to the next."""
        if not self._next or self._next.formats is None:
            return
        if self._current:
            if self._current.is_serving:
                self._current.say("leave", self._next.formats)
            return
        self._current = daemon = self._next
        self._next, self._start_at, daemon.heard = None, _NEVER, time.monotonic()
        if all(daemon.say("keep", name, each) for name, each in self._kept.items()):
            daemon.say("go", self._death)

    def _hear(self, daemon: _Daemon) -> None:
        if (message := link.receive(daemon.link)) is None:
            self._bury(daemon)
            return
        daemon.heard, word, text = time.monotonic(), message.word, message.text
        if word == "keep" and daemon is self._current and message.descriptor is not None:
            self._drop(text)
            self._kept[text] = message.descriptor
            if self._is_mounted:  # a new lock means a new state folder, which lacks the file
                self._pid_file.write()
        elif message.descriptor is not None:
            os.close(message.descriptor)
        elif word == "failed":
            daemon.failure = text
        elif word == "hello" and daemon is self._next:
            daemon.formats = text
            self._promote()
        elif daemon is self._current:
            self._obey(daemon, word, text)

    def _obey(self, daemon: _Daemon, word: str, text: str) -> None:
        match word:
            case "drop":
                self._drop(text)
            case "working":
                self._readiness.working()
            case "ready":
                self._readiness.ready()
            case "taking":
                if not self._is_mounted:
                    self._is_mounted = True
                    self._children.post_lookout()
                self._pid_file.write()
                daemon.has_device, self._is_refusing = True, False
                self._refuse_from = _NEVER
                daemon.say("taken", "refused" if self._has_refused else "")
            case "serving":
                daemon.is_serving, self._has_refused = True, False
                self._failures, self._death, self._unserved_since = 0, "", _NEVER
                if self._stop:
                    daemon.say("stop", self._stop)
                self._promote()
            case "restart":
                self._start()
            case "stay":
                self._dismiss_next()
            case "left" | "asleep":
                self._let_go(daemon)
                self._start_at = 0
                if word == "asleep" and not (self._next or self._stop):
                    with suppress(ValueError):
                        self._nap = Nap(text)
                        self._start_at = self._unserved_since = self._refuse_from = _NEVER
                        self._pid_file.write(self._nap.head)
                self._promote()
            case "end":
                self._is_ending = True
                self._close()
                daemon.say("ended")

    def _let_go(self, daemon: _Daemon) -> None:
        daemon.link.close()
        if daemon is self._next:
            self._next = None
            return
        self._current = None
        if daemon.has_device:
            self._note_unserved()
        if LISTENER in self._kept:  # or the socket would go on naming a pid that is no longer ours
            with suppress(OSError), socket.socket(fileno=os.dup(self._kept[LISTENER])) as listener:
                listener.listen(socket.SOMAXCONN)

    def _bury(self, daemon: _Daemon) -> None:
        status = os.waitpid(daemon.pid, 0)[1] if daemon.status is None else daemon.status
        code = os.waitstatus_to_exitcode(status)
        self._let_go(daemon)
        if self._is_ending:
            self._exit = code if code >= 0 else 1
            return
        if -code in _STOPS:  # it was not yet listening for signals
            self._stop = f"the daemon got {signal.Signals(-code).name}"
        how = f"ended with status {code}" if code >= 0 else f"was killed by signal {-code}"
        why = daemon.failure or f"it {how}"
        if daemon.has_device:
            self._death = why
        if daemon.is_serving:
            self._count_death(why)
            self._start_at = 0
        else:
            self._note_failure(why, code)
        self._promote()

    def _count_death(self, why: str) -> None:
        self._deaths.append(now := time.monotonic())
        is_often = len(self._deaths) == _DEATHS and now - self._deaths[0] < _WITHIN
        if is_often and now - self._alarmed > _ALARM_EVERY:
            self._alarmed = now
            with suppress(OSError):
                self._children.raise_alarm(why, is_down=False)

    def _note_failure(self, why: str, code: int) -> None:
        """Deal with a daemon that never served. EX_CONFIG means that another would do no better."""
        if self._current:
            self._current.say("stay", why)
            return
        self._failures += 1
        if not self._is_mounted:
            self._readiness.failed(f"The daemon failed: {why}." if why.startswith("it ") else why)
            self._close()
            self._exit = code if code > 0 else 1
        elif self._failures < len(_PAUSES) and code != os.EX_CONFIG:
            self._start_at = time.monotonic() + _PAUSES[self._failures]
        else:
            self._close()
            self._exit = GAVE_UP
            with suppress(OSError):
                why = f"no daemon could take it over: {why}"
                os.waitpid(self._children.raise_alarm(why, is_down=True), 0)

    def _dismiss_next(self) -> None:
        if self._next:
            self._let_go(self._next)  # it ends when it finds the link closed

    def _close(self) -> None:
        """Let go of everything. The mount is dead once no daemon has the device either."""
        self._dismiss_next()
        self._pid_file.remove()
        self._is_refusing, self._refuse_from = False, _NEVER
        for name in list(self._kept):
            self._drop(name)

    def _drop(self, name: str) -> None:
        if name in self._kept:
            os.close(self._kept.pop(name))
