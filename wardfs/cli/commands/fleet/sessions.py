"""Lets the commands for one ward work on another host's. They sign here, and the ward checks it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wardfs import home
from wardfs.cli import session
from wardfs.cli.session import Session
from wardfs.client import Refused
from wardfs.fleet import files
from wardfs.fleet.protocol import Standing
from wardfs.messages import Message, views
from wardfs.text import visible

if TYPE_CHECKING:
    from wardfs.fleet.owner.client import Fleet


Expires = Annotated[
    str, typer.Option(metavar="TIME", help="How long a decision may wait for an offline host.")
]


class RemoteSession(Session):
    """The commands' client, for a ward on another host."""

    def __init__(
        self, fleet: "Fleet", standing: Standing, lasts: int, passphrase: Callable[[], str] | None
    ) -> None:
        from wardfs.fleet.owner.remote import RemoteWard

        self.standing = standing
        self._remote = RemoteWard(fleet, standing, lasts)
        # Its folder is only ever printed, and its state folder is where an editor's copy goes.
        place = Path(standing.label)
        self.record = home.Record(files.folder(), self._remote.id, place, home.Phase.PROTECTED)
        self._key_file, self._passphrase, self._key = home.key_file(), passphrase, None

    @property
    def place(self) -> dict[str, object]:
        """The fields that name it in JSON."""
        return {"host": self.standing.host, "ward": self.standing.summary.directory}

    def must_answer(self) -> None:
        self.ask(views.Pulse())

    def _exchange(self, request: Message, key: Any, on_progress: object) -> Any:
        return self._remote.exchange(request, key)

    def _signer(self) -> Any:
        if key := super()._signer():
            return key
        raise Refused(
            f"Nothing was signed: there is no key at {visible(str(self._key_file))}, and ssh-agent "
            "has none that this ward trusts. Name yours in WARDFS_KEY, or add it with `ssh-add`."
        )


def sessions(fleet: "Fleet", found: list[Standing], lasts: int) -> list[RemoteSession]:
    passphrase = (asker := session.asker()) and cache(asker)  # asked once for all
    return [RemoteSession(fleet, each, lasts, passphrase) for each in found if each.ward]
