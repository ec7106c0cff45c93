"""Takes alerts to the receivers. Each has its own queue and task, so a dead one holds up none."""

import json
import logging
import signal
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

import trio

from wardfs.daemon.alerts import wording
from wardfs.errors import WardError
from wardfs.home import Record
from wardfs.messages.alerts import PATIENCE, Failure
from wardfs.store.files import alert_files
from wardfs.store.files.alert_files import Memory, Notice, Outbox, Receiver
from wardfs.text import counted

log = logging.getLogger(__name__)

RETRIES = (10, 60, 300, 900, *[3600] * 24)  # seconds before each further try
DIGEST = "digest"
_QUEUED = 20
_SENDER = Path(__file__).with_name("sender.py")
_SHORT = 500  # characters, for a service that has refused a message
_TEST = "This is a test. Alerts about this ward will reach you here."


class Deliveries:
    def __init__(self, record: Record, memory: Memory, clock: Callable[[], int]) -> None:
        self._record = record
        self._memory = memory
        self._clock = clock
        self.receivers: dict[str, Receiver] = {}
        self._busy: dict[str, trio.CancelScope] = {}
        self._news = trio.Event()

    def reload(self) -> None:
        before, self.receivers = self.receivers, {}
        try:
            self.receivers = alert_files.receivers(self._record.state)
        except (WardError, OSError) as error:
            log.error("%s", error)
            return
        boxes = self._memory.outboxes
        for name in [name for name in before if before[name] != self.receivers.get(name)]:
            if scope := self._busy.pop(name, None):
                scope.cancel()
            if name in self.receivers and self.receivers[name].url == before[name].url:
                # A digest that waits may have text, which the owner no longer allows.
                boxes[name].notices = [n for n in boxes[name].notices if n.topic != DIGEST]
            else:
                del boxes[name]
        self._memory.outboxes = {name: boxes.get(name) or Outbox() for name in self.receivers}

    def post(self, notice: Notice, only: str | None = None) -> None:
        """Queue an alert. A full queue drops from its most frequent topic, so a fray stays in."""
        boxes = self._memory.outboxes
        for box in [boxes[only]] if only else boxes.values():
            box.notices.append(notice)
            if len(box.notices) > _QUEUED:
                topics = [each.topic for each in box.notices]
                del box.notices[topics.index(max(topics, key=topics.count))]
                box.dropped += 1
        self._hurry()

    def forget_deliveries(self) -> None:
        """Note that no delivery is under way, once the nursery that held them has ended."""
        self._busy.clear()

    def dispatch(self, tasks: trio.Nursery) -> None:
        for name, receiver in self.receivers.items():
            if name not in self._busy and (box := self._memory.outboxes[name]).notices:
                self._busy[name] = scope = trio.CancelScope()
                tasks.start_soon(self._drain, name, receiver, box, scope)

    async def test(self, tasks: trio.Nursery, name: str, number: int) -> None:
        if name not in self.receivers:
            return
        box = self._memory.outboxes[name]
        failure = await self._try(self.receivers[name], box, "test", [_TEST])
        box.test_failure = failure.cause if failure else None
        box.test = max(box.test, number)
        alert_files.save_memory(self._record.state, self._memory)
        if not box.test_failure:
            self._hurry()
            self.dispatch(tasks)

    @property
    def is_busy(self) -> bool:
        return bool(self._busy)

    async def send_once(self, notice: Notice, patience: float) -> set[str]:
        """Send an alert past the queues, and return the receivers that it did not reach."""
        missed = set(self.receivers)

        async def send(name: str) -> None:
            if not await self._deliver(self.receivers[name], Outbox(), [notice]):
                missed.remove(name)

        with trio.move_on_after(patience):
            async with trio.open_nursery() as tasks:
                for name in self.receivers:
                    tasks.start_soon(send, name)
        return missed

    def _hurry(self) -> None:
        """Send what is queued now, without waiting for its next try."""
        self._news.set()
        self._news = trio.Event()

    async def _drain(
        self, name: str, receiver: Receiver, box: Outbox, scope: trio.CancelScope
    ) -> None:
        with scope:
            pauses = iter(RETRIES)
            while box.notices:
                news = self._news  # what comes during a try is not left to the next
                if failure := await self._empty(receiver, box):
                    box.failure = failure.cause
                    log.warning("The receiver %s did not get an alert: %s", name, failure.cause)
                else:
                    pauses = iter(RETRIES)
                alert_files.save_memory(self._record.state, self._memory)
                if (pause := next(pauses, None) if failure else 0) is None:
                    break  # the queue stays, for the next alert, test or mount
                with trio.move_on_after(pause):
                    await news.wait()
        if self._busy.get(name) is scope:
            del self._busy[name]

    async def _empty(self, receiver: Receiver, box: Outbox) -> Failure | None:
        """Send the queue as one message or, if that is refused, each alert in short parts.

        A service's limit may be lower than apprise knows, and one text must not hold up the rest.
        """
        queued = list(box.notices)
        failure = await self._deliver(receiver, box, queued)
        if not (failure and failure.is_of_the_text):
            return failure
        refusal = None
        for notice in queued:
            if failure := await self._deliver(receiver, box, [notice], in_parts=True):
                if not failure.is_of_the_text:
                    return failure
                refusal = failure
        return refusal

    async def _deliver(
        self, receiver: Receiver, box: Outbox, sent: list[Notice], *, in_parts: bool = False
    ) -> Failure | None:
        topics = ", ".join(dict.fromkeys(each.topic for each in sent))
        lines = [f"{wording.moment(each.time)}: {each.text}" for each in sent]
        if dropped := box.dropped:
            lines.append(f"The daemon's log has {counted(dropped, 'other alert')}.")
        if not (failure := await self._try(receiver, box, topics, lines, in_parts=in_parts)):
            box.notices = [each for each in box.notices if each not in sent]
            box.dropped -= dropped
        return failure

    async def _try(
        self,
        receiver: Receiver,
        box: Outbox,
        about: str,
        paragraphs: list[str],
        *,
        in_parts: bool = False,
    ) -> Failure | None:
        folder, failure = self._record.directory, None
        title = f"wardfs: {about} in {wording.named(folder.name)}"
        body = "\n\n".join([*paragraphs, f"Ward: {wording.named(str(folder))}"])
        for part in _parts(body) if in_parts else [body]:
            if failure := await _send(receiver.url, title, part):
                break
        box.failure, box.tried = failure.cause if failure else None, self._clock()
        return failure


def _parts(body: str) -> list[str]:
    return textwrap.wrap(body, _SHORT, replace_whitespace=False, break_on_hyphens=False)


async def _send(url: str, title: str, body: str) -> Failure | None:
    """Send one alert. Returns why it failed, if it did."""

    async def kill(process: trio.Process) -> None:
        process.kill()

    try:
        done = await trio.run_process(
            [sys.executable, "-P", str(_SENDER), str(PATIENCE)],
            stdin=json.dumps({"url": url, "title": title, "body": body}).encode(),
            capture_stdout=True,
            stderr=subprocess.DEVNULL,
            check=False,
            deliver_cancel=kill,
        )
        if done.returncode == -signal.SIGALRM:
            return Failure(f"it did not answer in {PATIENCE} seconds")
        said = json.loads(done.stdout.splitlines()[-1])
        return Failure(*said) if said else None
    except OSError as error:
        return Failure(f"the sender could not be started: {error.strerror}")
    except (ValueError, IndexError):
        return Failure("apprise failed")
