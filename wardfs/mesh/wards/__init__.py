"""The wards that have joined. Each has a thread, so that one that hangs holds up no other."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from wardfs import home
from wardfs.errors import NoDaemon, WardError
from wardfs.mesh import directory, listening
from wardfs.mesh.coordinator import Coordinator
from wardfs.mesh.directory import Member
from wardfs.mesh.wards.bridge import Bridge
from wardfs.mesh.wards.familiar import Familiar
from wardfs.messages.door import RELAY
from wardfs.text import visible

log = logging.getLogger(__name__)

_PAUSE = 0.25  # seconds between looks


@contextmanager
def followed(coordinator: Coordinator) -> Iterator[None]:
    """Carry the messages of the wards, also of those that join or leave meanwhile."""
    stop = threading.Event()
    keeper = threading.Thread(target=_keep, args=(coordinator, stop), daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stop.set()
        keeper.join()


def _keep(coordinator: Coordinator, stop: threading.Event) -> None:
    running: dict[Member, _Follower] = {}
    while True:
        try:
            with coordinator.acting(directory.OWNER, writes=False) as call:
                wanted = set() if stop.is_set() else set(directory.members(call))
        except WardError:
            wanted = set() if stop.is_set() else set(running)  # each says so itself
        for member in running.keys() - wanted:
            running.pop(member).end()
        for member in wanted - running.keys():
            running[member] = _Follower(coordinator, member)
        if stop.is_set() and not running:
            return
        stop.wait(_PAUSE)


class _Follower:
    def __init__(self, coordinator: Coordinator, member: Member) -> None:
        self._coordinator, self._member = coordinator, member
        self._stop = threading.Event()
        self._said = ""
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def end(self) -> None:
        self._stop.set()
        self._thread.join(2)  # its daemon may hang, and being cut off loses nothing

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._follow()
            except Exception as error:
                self._say(f"waits. {error}", is_bug=not isinstance(error, WardError | OSError))
                self._stop.wait(_PAUSE)

    def _follow(self) -> None:
        member = self._member
        # After `wardfs move`, it is known by its state folder. A recovered copy has another.
        moved = (each for each in home.survey()[0] if each.state.name == member.id)
        record = home.holding(member.directory) or next(moved, None)
        if record is None or record.id != member.id:
            raise NoDaemon(
                f"{member.directory} is no longer the ward that joined. "
                f"Run `wardfs mesh retire {member.familiar.task_id}`."
            )
        record.must_be_in_reach()
        bridge, familiar = (
            Bridge(self._coordinator, member, record),
            Familiar(self._coordinator, member),
        )
        bridge.step()
        relay = listening.bound(record.state / RELAY, owner=record.state.stat().st_uid)
        with relay as listener, listening.serving(listener, familiar.converse):
            self._say(f"is on the mesh, for {member.directory}.")
            while not self._stop.wait(_PAUSE):
                bridge.step()

    def _say(self, text: str, *, is_bug: bool = False) -> None:
        if text != self._said:
            log.info("%s %s", self._member.task.task_id, visible(text), exc_info=is_bug)
        self._said = text
