"""Takes alerts to the receivers. Each has its own queue and task, so a dead one holds up none."""

import json
import logging
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import trio

from wardfs.daemon.alerts import wording
from wardfs.errors import WardError
from wardfs.home import Record
from wardfs.messages.alerts import PATIENCE
from wardfs.store.files import alert_files
from wardfs.store.files.alert_files import Memory, Notice, Outbox, Receiver
from wardfs.text import counted

log = logging.getLogger(__name__)

RETRIES = (10, 60, 300, 900, *[3600] * 24)  # seconds before each further try
_QUEUED = 20
_SENDER = Path(__file__).with_name("sender.py")
_TEST = "This is a test. Alerts about this ward will reach you here."


class Deliveries:
    def __init__(self, record: Record, memory: Memory, clock: Callable[[], int]) -> None:
        self._record = record
        self._memory = memory
        self._clock = clock
        self._receivers: dict[str, Receiver] = {}
        self._busy: dict[str, trio.CancelScope] = {}
        self._news = trio.Event()

    def reload(self) -> None:
        before, self._receivers = self._receivers, {}
        try:
            self._receivers = alert_files.receivers(self._record.state)
        except (WardError, OSError) as error:
            log.error("%s", error)
            return
        boxes = self._memory.outboxes
        for name in [name for name in before if before[name] != self._receivers.get(name)]:
            if scope := self._busy.pop(name, None):
                scope.cancel()
            del boxes[name]
        self._memory.outboxes = {name: boxes.get(name) or Outbox() for name in self._receivers}

    def post(self, notice: Notice) -> None:
        """Queue an alert. A full queue drops from its most frequent topic, so a fray stays in."""
        for box in self._memory.outboxes.values():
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
        for name, receiver in self._receivers.items():
            if name not in self._busy and (box := self._memory.outboxes[name]).notices:
                self._busy[name] = scope = trio.CancelScope()
                tasks.start_soon(self._drain, name, receiver, box, scope)

    async def test(self, tasks: trio.Nursery, name: str, number: int) -> None:
        if name not in self._receivers:
            return
        box = self._memory.outboxes[name]
        box.test_failure = await self._try(self._receivers[name], box, "test", _TEST)
        box.test = max(box.test, number)
        alert_files.save_memory(self._record.state, self._memory)
        if not box.test_failure:
            self._hurry()
            self.dispatch(tasks)

    def _hurry(self) -> None:
        """Send what is queued now, without waiting for its next try."""
        self._news.set()
        self._news = trio.Event()

    async def _drain(
        self, name: str, receiver: Receiver, box: Outbox, scope: trio.CancelScope
    ) -> None:
        with scope:
            pauses = iter(RETRIES)
            while sent := list(box.notices):
                topics = ", ".join(dict.fromkeys(each.topic for each in sent))
                lines = [f"{wording.moment(each.time)}: {each.text}" for each in sent]
                if dropped := box.dropped:
                    lines.append(f"The daemon's log has {counted(dropped, 'other alert')}.")
                if failure := await self._try(receiver, box, topics, "\n\n".join(lines)):
                    log.warning("The receiver %s did not get an alert: %s", name, failure)
                else:
                    box.notices = [each for each in box.notices if each not in sent]
                    box.dropped -= dropped
                    pauses = iter(RETRIES)
                alert_files.save_memory(self._record.state, self._memory)
                if (pause := next(pauses, None) if failure else 0) is None:
                    break  # the queue stays, for the next alert, test or mount
                with trio.move_on_after(pause):
                    await self._news.wait()
        if self._busy.get(name) is scope:
            del self._busy[name]

    async def _try(self, receiver: Receiver, box: Outbox, about: str, body: str) -> str | None:
        folder = self._record.directory
        title = f"wardfs: {about} in {wording.named(folder.name)}"
        box.failure = await _send(
            receiver.url, title, f"{body}\n\nWard: {wording.named(str(folder))}"
        )
        box.tried = self._clock()
        return box.failure


async def _send(url: str, title: str, body: str) -> str | None:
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
            return f"it did not answer in {PATIENCE} seconds"
        return str(json.loads(done.stdout.splitlines()[-1])) or None
    except OSError as error:
        return f"the sender could not be started: {error.strerror}"
    except (ValueError, IndexError):
        return "apprise failed"
