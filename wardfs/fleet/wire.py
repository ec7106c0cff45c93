"""Questions and answers between the members of a fleet, over one NATS connection.

A wire does not reconnect, and so queues nothing unseen: whoever needs another one opens it.
"""

import asyncio
import itertools
import json
import logging
import random
import secrets
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import nats.errors
from nats.aio.client import Client, RawCredentials
from nats.aio.msg import Msg
from pydantic import ValidationError

from wardfs import errors
from wardfs.errors import BadInput, NoDaemon, OverLimit, Refused, WardError
from wardfs.fleet import subjects
from wardfs.fleet.membership import Login, Servers
from wardfs.messages import Message, line
from wardfs.text import size, visible

log = logging.getLogger(__name__)

PATIENCE = 30  # seconds for an answer
_LOOK_EVERY = 0.25
_PART = 1 << 19  # bytes of an answer in one message
_LARGEST_ANSWER = 48 << 20  # a NATS server drops a client that is 64 MiB behind
_MOST_AT_ONCE = 64  # questions from one sender
_START_IT = "Start it with `wardfs fleet serve`, or try again. The wards go on without it."

M = TypeVar("M", bound=Message)
Handler = Callable[[str, Any], Awaitable[object]]


class Unreachable(NoDaemon):
    """The hub or a host gave no answer, as against answering that a daemon is down."""


class NotAdmitted(Refused):
    """The NATS server does not take these credentials."""


class Wire:
    def __init__(self, name: str) -> None:
        self.nats = Client()
        self._name, self._session, self._numbers = name, secrets.token_hex(8), itertools.count()
        self._waiting: dict[str, asyncio.Queue[Msg | None]] = {}
        self._at_work: dict[str, set[asyncio.Task[None]]] = {}
        self._last_error: Exception | None = None

    async def ask(self, to: str, question: Message, patience: float = PATIENCE) -> Any:
        """Return the answer's JSON, or raise the error that it is."""
        subject = subjects.question(to, self._name, f"{self._session}.{next(self._numbers)}")
        reply, data = subjects.answer_to(subject), line(question)
        if len(data) > self.nats.max_payload:
            raise OverLimit(
                f"Nothing was sent: that request has {size(len(data))}, and the fleet carries at "
                f"most {size(self.nats.max_payload)}. Do this on the ward's own host."
            )
        parts = self._waiting[reply] = asyncio.Queue()
        try:
            async with asyncio.timeout(patience):
                await self.nats.publish(subject, data, reply)
                return _result(await _joined(parts))
        except (OSError, EOFError, nats.errors.Error):
            if to == subjects.HUB or not self.nats.is_connected:
                raise Unreachable(f"The hub does not answer. {_START_IT}") from None
            raise Unreachable(
                f"The host {to} is offline. Check it, and that `wardfs fleet link` runs there."
            ) from None
        finally:
            del self._waiting[reply]

    async def answer(self, kinds: Iterable[type[Message]], handler: Handler) -> None:
        """From now on, give each question of these kinds to `handler`, with its sender's name."""
        by_op = {kind.model_fields["op"].default: kind for kind in kinds}

        async def begin(message: Msg) -> None:
            sender = subjects.sender_of(message.subject)
            if len(tasks := self._at_work.setdefault(sender, set())) >= _MOST_AT_ONCE:
                await self._reply(message, {"error": ["NoDaemon", "It is busy. Try again."]})
                return
            tasks.add(task := asyncio.create_task(respond(sender, message)))
            task.add_done_callback(tasks.discard)

        async def respond(sender: str, message: Msg) -> None:
            try:
                said = {"result": await handler(sender, _question(by_op, sender, message.data))}
            except WardError as error:
                said = {"error": [_kind(error), str(error)]}
            except Exception:
                log.exception("A request from %s failed", sender)
                said = {"error": ["WardError", f"That failed on {self._name}, whose log has why."]}
            await self._reply(message, said)

        await self.nats.subscribe(subjects.question(self._name, "*", ">"), cb=begin)

    async def _reply(self, question: Msg, said: object) -> None:
        if len(data := line(said)) > _LARGEST_ANSWER:
            told = f"The answer has {size(len(data))}, which is too much for the fleet to carry."
            data = line({"error": ["OverLimit", f"{told} Look on the ward's own host."]})
        starts = range(0, len(data), _PART)
        with suppress(nats.errors.Error):  # the asker will give up, and ask again
            for number, start in enumerate(starts, 1):
                await self.nats.publish(
                    subjects.answer_to(question.subject),
                    data[start : start + _PART],
                    headers={"Part": f"{number}/{len(starts)}"} if len(starts) > 1 else None,
                )

    async def _open(self, servers: Servers, url: str, login: Login) -> None:
        async def on_error(error: Exception) -> None:
            self._last_error = error

        async def on_answer(message: Msg) -> None:
            if parts := self._waiting.get(message.subject):
                parts.put_nowait(message)

        await self.nats.connect(
            url,
            name=f"wardfs {login.name}",
            user_credentials=RawCredentials(
                f"-----BEGIN NATS USER JWT-----\n{login.jwt}\n"
                f"-----BEGIN USER NKEY SEED-----\n{login.seed}\n"
            ),
            tls=_trusting(servers) if url.startswith("tls:") else None,
            tls_hostname=servers.tls_name,
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            connect_timeout=5,
            ping_interval=5,
            error_cb=on_error,
        )
        mine = subjects.question("*", self._name, f"{self._session}.*")
        await self.nats.subscribe(subjects.answer_to(mine), cb=on_answer)
        self._at_work[self._name] = {asyncio.create_task(self.until_closed())}

    async def until_closed(self) -> None:
        """It looks, since nats-py calls nobody back if a connection dies with data to send."""
        while self.nats.is_connected:
            await asyncio.sleep(_LOOK_EVERY)
        self._give_up()

    def _give_up(self) -> None:
        for parts in self._waiting.values():
            parts.put_nowait(None)

    async def _close(self) -> None:
        self._give_up()
        for tasks in self._at_work.values():
            for task in tasks:
                task.cancel()
        with suppress(nats.errors.Error, OSError):
            async with asyncio.timeout(2):
                await self.nats.close()


@asynccontextmanager
async def connected(servers: Servers, login: Login) -> AsyncIterator[Wire]:
    """Connect to any one of the servers, and to none that they tell of."""
    failures: list[Exception] = []
    for url in random.sample(servers.urls, len(servers.urls)):
        wire = Wire(login.name)
        try:
            try:
                await wire._open(servers, url, login)
            except (nats.errors.Error, OSError) as error:
                failures.append(wire._last_error or error)
                continue
            yield wire
            return
        finally:
            await wire._close()
    raise _no_connection(servers, failures)


def _trusting(servers: Servers) -> ssl.SSLContext:
    return ssl.create_default_context(cadata=servers.certificate)


def _no_connection(servers: Servers, failures: list[Exception]) -> WardError:
    where = visible(", ".join(servers.urls))
    if any("authorization violation" in str(each).lower() for each in failures):
        return NotAdmitted(
            f"The hub at {where} does not admit this machine. If it was removed, join again "
            "with a new ticket from `wardfs fleet invite NAME`."
        )
    for each in failures:
        if isinstance(each, ssl.SSLError | nats.errors.SecureConnWantedError):
            cause = getattr(each, "verify_message", None) or "no TLS connection could be made"
            return Unreachable(
                f"The server at {where} cannot be trusted as the hub: {cause}. Nothing was sent. "
                "If the hub was set up anew, join again with a new ticket."
            )
    return Unreachable(f"The hub at {where} cannot be reached. {_START_IT}")


async def _joined(parts: "asyncio.Queue[Msg | None]") -> bytearray:
    """Put an answer together. Raises EOFError if nobody listens, or if a part is lost."""
    data = bytearray()
    for number in itertools.count(1):
        if (message := await parts.get()) is None or not message.data:
            break
        place, _, count = (message.headers or {}).get("Part", "1/1").partition("/")
        data += message.data
        if place != str(number) or len(data) > _LARGEST_ANSWER:
            break
        if place == count:
            return data
    raise EOFError


def _kind(error: WardError) -> str:
    return next(each.__name__ for each in type(error).__mro__ if each.__module__ == errors.__name__)


def _result(data: bytearray) -> Any:
    try:
        if "error" not in (said := json.loads(data)):
            return said["result"]
        name, message = said["error"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise unreadable() from None
    known = (BadInput, Refused, OverLimit, NoDaemon)
    raise next((kind for kind in known if kind.__name__ == name), WardError)(str(message))


def _question(kinds: dict[str, type[Message]], sender: str, data: bytes) -> Message:
    try:
        said = json.loads(data)
        return kinds[said["op"]].model_validate(said)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"[:200]
    except (ValueError, RecursionError):
        cause = "not JSON"
    except (KeyError, TypeError):
        cause = "no such operation"
    log.warning("A message from %s cannot be read (%s)", sender, cause)
    raise BadInput(
        f"That message cannot be read ({cause}), and nothing was changed. "
        "Run the same release of wardfs on the hub and on its hosts."
    )


def unreadable() -> WardError:
    return WardError(
        "An answer from the fleet cannot be read. "
        "Run the same release of wardfs on the hub and on its hosts."
    )


def read(kind: type[M], answer: Any) -> M:
    try:
        return kind.model_validate(answer)
    except ValidationError:
        raise unreadable() from None
