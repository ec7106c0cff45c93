"""All that the hub keeps, in two JetStream streams: every batch of events, and its own books."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import TypeVar

import nats.errors
from nats.aio.client import Client
from nats.js import api
from nats.js.errors import APIError, NotFoundError

from wardfs.errors import NoDaemon, OverLimit, StoreBroken
from wardfs.fleet import subjects
from wardfs.fleet.files import Stored
from wardfs.fleet.protocol import Batch
from wardfs.messages import line

EVENTS, STATE = "wardfs_events", "wardfs_state"

_PATIENCE = 3  # seconds. A cluster that is choosing a leader does not answer at all
_NOT_CLUSTERED, _NO_MESSAGE = 10074, 10037  # JetStream's error codes

S = TypeVar("S", bound=Stored)


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except nats.errors.MaxPayloadError:
        raise OverLimit("That is too large for the hub to keep.") from None
    except (nats.errors.Error, TimeoutError) as error:
        cause = getattr(error, "description", None) or "it does not answer"
        raise NoDaemon(
            f"The hub cannot use its JetStream storage: {cause}. Try again. If it lasts, check "
            "that most of the NATS servers run, and that their disks have room."
        ) from error


class Storage:
    def __init__(self, client: Client) -> None:
        self._js = client.jetstream(timeout=_PATIENCE)

    async def prepare(self) -> None:
        """Make the streams if they are missing: on three servers, if there is a cluster."""
        events = api.StreamConfig(
            name=EVENTS, subjects=[subjects.events("*", "*")], deny_delete=True, deny_purge=True
        )
        state = api.StreamConfig(
            name=STATE, subjects=[subjects.state("*", "*")], max_msgs_per_subject=1
        )
        with _failures():
            for name, stream in ((EVENTS, events), (STATE, state)):
                try:
                    await self._js.stream_info(name)
                except NotFoundError:
                    await self._make(stream)

    async def _make(self, stream: api.StreamConfig) -> None:
        try:
            await self._js.add_stream(stream, num_replicas=3)
        except APIError as error:
            if error.err_code != _NOT_CLUSTERED:
                raise
            await self._js.add_stream(stream)

    async def append(self, batch: Batch) -> int:
        """Store a batch and return its place. JetStream refuses it unless it follows `earlier`.

        So no event is stored twice, even if an acknowledgement is lost and the write is repeated.
        """
        headers = {api.Header.EXPECTED_LAST_SUBJECT_SEQUENCE.value: str(batch.earlier)}
        subject = subjects.events(batch.host, batch.ward)
        with _failures():
            return (await self._js.publish(subject, line(batch), headers=headers)).seq

    async def last_batch(self, host: str, ward: str) -> tuple[int, Batch] | None:
        found = await self._get(EVENTS, subject=subjects.events(host, ward))
        return (found.seq or 0, _parsed(Batch, found)) if found else None

    async def batch(self, place: int) -> Batch | None:
        found = await self._get(EVENTS, place)
        return _parsed(Batch, found) if found else None

    async def places(self) -> range:
        with _failures():
            state = (await self._js.stream_info(EVENTS)).state
        return range(max(state.first_seq, 1), state.last_seq + 1)

    async def put(self, kind: str, name: str, value: Stored) -> None:
        with _failures():
            await self._js.publish(subjects.state(kind, name), line(value))

    async def drop(self, kind: str, name: str) -> None:
        with _failures():
            await self._js.purge_stream(STATE, subject=subjects.state(kind, name))

    async def every(self, kind: str, model: type[S]) -> AsyncIterator[S]:
        """Each entry of that kind, in the order in which they were last written."""
        place, pattern = 1, subjects.state(kind, "*")
        while found := await self._get(STATE, place, pattern, is_next=True):
            yield _parsed(model, found)
            place = (found.seq or place) + 1

    async def _get(
        self, stream: str, place: int = 0, subject: str | None = None, *, is_next: bool = False
    ) -> api.RawStreamMsg | None:
        with _failures():
            try:
                return await self._js.get_msg(stream, place, subject, next=is_next)
            except NotFoundError as error:
                if error.err_code != _NO_MESSAGE:  # such as a stream that is not up yet
                    raise
                return None


def _parsed(model: type[S], message: api.RawStreamMsg) -> S:
    try:
        return model.model_validate(json.loads(message.data or b""))
    except ValueError:
        raise StoreBroken(
            f"The hub cannot read what JetStream has under {message.subject}. "
            "If a newer wardfs wrote it, upgrade this one."
        ) from None
