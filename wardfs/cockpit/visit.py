"""What a page or an action is given: one ward's daemon, and what the browser asked for."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs.client import connection, ssh_agent, status_checks
from wardfs.errors import BadInput, Refused
from wardfs.home import Record
from wardfs.messages import Message, views
from wardfs.messages.requests import Command, Query

M = TypeVar("M", bound=Message)


class Page(NamedTuple):
    template: str
    values: dict[str, Any]


class Redirect(NamedTuple):
    said: str
    to: str
    warnings: list[str]


def address(record: Record, page: str = "", /, **values: object) -> str:
    """The URL of a ward's page. A name that is not UTF-8 travels as its bytes."""
    given = {name: value for name, value in values.items() if value not in (None, "")}
    query = urlencode(given, safe="/", errors="surrogateescape")
    return f"/w/{record.id}/{page}" + (f"?{query}" if query else "")


@dataclass(frozen=True, slots=True)
class Visit:
    record: Record
    key: Ed25519PrivateKey | str  # or why there is none
    values: dict[str, str]
    wants: str  # "page" at first, "rest" if that was unfinished, and "all" after each change

    @property
    def is_refresh(self) -> bool:
        """Whether the page is up already, so that slow work keeps no one waiting."""
        return self.wants != "page"

    def url(self, page: str = "", /, **values: object) -> str:
        return address(self.record, page, **values)

    def text(self, name: str) -> str:
        return self.values.get(name, "")

    def number(self, name: str, default: int = 0) -> int:
        if not (given := self.text(name).strip()):
            return default
        if not (given.isascii() and given.isdecimal() and len(given) < 16):
            raise BadInput(f"{given[:40]} is not a whole number. Go back, and give one.")
        return int(given)

    @property
    def words(self) -> str:
        if len(given := self.text("q").strip()) > views.LONGEST_SEARCH:
            raise BadInput(f"A search may have {views.LONGEST_SEARCH} characters. Shorten it.")
        return given

    @property
    def reason(self) -> str | None:
        return self.text("reason").strip() or None

    def ask(self, query: Message) -> Any:
        return connection.exchange(self.record, query, None, None)

    def get(self, kind: type[M], query: Query) -> M:
        return kind.model_validate(self.ask(query))

    def signed(self, command: Command) -> Any:
        if isinstance(self.key, str):
            raise Refused(self.key)
        key = ssh_agent.in_place_of(self.key, status_checks.trusted(self.ask))
        return connection.exchange(self.record, command, key, None)

    def order(self, command: Command) -> list[str]:
        """Returns the daemon's warnings."""
        answer = self.signed(command)
        if kept := answer.get("set_aside"):
            return [*answer["warnings"], f"What stood in the vault is kept as {kept}"]
        return list(answer["warnings"])
