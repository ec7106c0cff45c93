"""What a page or an action is given: one ward's daemon, and what the browser asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote, urlencode

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs.client import ssh_agent, status_checks
from wardfs.client.deferred import Key
from wardfs.cockpit.wards import Connection
from wardfs.errors import BadInput, Refused
from wardfs.messages import Message, views
from wardfs.messages.requests import Command, Query

M = TypeVar("M", bound=Message)

SMALL_LEDGER = 2000  # events. So many can be read before a page is up, and nobody waits


class Page(NamedTuple):
    template: str
    values: dict[str, Any]


class Redirect(NamedTuple):
    said: str
    to: str
    warnings: Sequence[str] = ()


def address(ward: str, page: str = "", /, **values: object) -> str:
    """The URL of a ward's page."""
    return with_query(f"/w/{quote(ward, safe='')}/{page}", **values)


def with_query(path: str, /, **values: object) -> str:
    """Add the values that are given. A name that is not UTF-8 travels as its bytes."""
    given = {name: value for name, value in values.items() if value not in (None, "")}
    query = urlencode(given, doseq=True, safe="/,", errors="surrogateescape")
    return f"{path}?{query}" if query else path


def last_page(skip: int, total: int, step: int) -> int:
    """How many to skip: a page past the end of a list is its last page."""
    return skip if skip < total else max(total - 1, 0) // step * step


@dataclass(frozen=True, slots=True)
class Form:
    """The values of an address, or of a form that was sent."""

    values: dict[str, list[str]]

    def text(self, name: str) -> str:
        return self.values.get(name, [""])[-1]

    def texts(self, name: str) -> list[str]:
        return self.values.get(name, [])

    def paths(self, name: str) -> list[str]:
        """The paths of ticked boxes. Each is sent quoted, as a page cannot hold every name."""
        return [unquote(each, errors="surrogateescape") for each in self.texts(name)]

    def number(self, name: str, default: int = 0) -> int:
        return _number(given) if (given := self.text(name).strip()) else default

    def numbers(self, name: str) -> list[int]:
        return list(dict.fromkeys(map(_number, self.texts(name))))

    @property
    def words(self) -> str:
        if len(given := self.text("q").strip()) > views.LONGEST_SEARCH:
            raise BadInput(f"A search may have {views.LONGEST_SEARCH} characters. Shorten it.")
        return given

    @property
    def reason(self) -> str | None:
        return self.text("reason").strip() or None


@dataclass(frozen=True, slots=True)
class Visit(Form):
    ward: str
    connection: Connection
    key: Key | str  # or why there is none
    wants: str  # "page" at first, "rest" if that was unfinished, and "all" after each change

    @property
    def is_refresh(self) -> bool:
        """Whether the page is up already, so that slow work keeps no one waiting."""
        return self.wants != "page"

    def may_read_history(self) -> bool:
        """Whether to do now what takes longer as the ledger grows."""
        return self.is_refresh or self.get(views.Beat, views.Pulse()).events <= SMALL_LEDGER

    def url(self, page: str = "", /, **values: object) -> str:
        return address(self.ward, page, **values)

    def ask(self, query: Message) -> Any:
        return self.connection.exchange(query, None)

    def get(self, kind: type[M], query: Query) -> M:
        return kind.model_validate(self.ask(query))

    def get_all(self, kind: type[M], query: Query) -> list[M]:
        return [kind.model_validate(each) for each in self.ask(query)]

    def get_page(
        self, kind: type[M], query: Callable[..., Query], step: int, total: Callable[[M], int]
    ) -> tuple[M, int]:
        """One page of a list, and how many it skips. `query` takes `skip` and `limit`."""
        skip = self.number("skip")
        found = self.get(kind, query(skip=skip, limit=step))
        if (last := last_page(skip, total(found), step)) != skip:
            found = self.get(kind, query(skip=last, limit=step))
        return found, last

    def signed(self, command: Command) -> Any:
        """Sign and send. An action does so once, and may be run again to get a passkey's touch."""
        if isinstance(key := self.key, str):
            raise Refused(key)
        if isinstance(key, Ed25519PrivateKey):
            key = ssh_agent.in_place_of(key, status_checks.trusted(self.ask))
        return self.connection.exchange(command, key)

    def order(self, command: Command) -> list[str]:
        """Sign and send, and return the daemon's warnings."""
        answer = self.signed(command)
        if kept := answer.get("set_aside"):
            return [*answer["warnings"], f"What stood in the vault is kept as {kept}"]
        return list(answer["warnings"])


def _number(given: str) -> int:
    if not (given.isascii() and given.isdecimal() and len(given) < 16):
        raise BadInput(f"{given[:40]} is not a whole number. Go back, and give one.")
    return int(given)
