"""The typed client of one ward's daemon."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from wardfs import home
from wardfs.client import connection, status_checks
from wardfs.control_socket import OnProgress
from wardfs.messages import Message, history, requests
from wardfs.messages.history import Event, Verification
from wardfs.messages.replies import Outcome, Proposal, ProposalDetail, Status

if TYPE_CHECKING:  # a query needs no key, and cryptography is slow to load
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

_PAGE = 1000


def last_events(ask: Callable[[Message], Any], which: history.Log, most: int | None) -> list[Event]:
    found: list[Event] = []
    while wanted := _PAGE if most is None else min(_PAGE, most - len(found)):
        before = found[-1].seq if found else which.before
        page = ask(which.model_copy(update={"before": before, "limit": wanted}))
        found += map(Event.model_validate, page)
        if len(page) < wanted:
            break
    return found[::-1]


def send_signed(ward: "Ward", command: Message, on_progress: OnProgress | None = None) -> Any:
    """Sign and send a command whose answer is no `Outcome`."""
    return ward._exchange(command, ward._signer(), on_progress)


def fingerprint_of(ward: "Ward") -> str | None:
    """The name of the key that would sign. Its passphrase is asked for now, and not again."""
    from wardfs import signing

    key = ward._signer()
    return None if key is None else signing.fingerprint(key.public_key())


class Ward:
    """The ward that holds `directory`. Paths are relative to its top.

    A method that changes anything is signed with the principal's key. If that has a passphrase,
    `passphrase` is called for it, once.
    """

    def __init__(
        self, directory: str | os.PathLike[str], *, passphrase: Callable[[], str] | None = None
    ) -> None:
        self._record = home.find(directory)
        self._key_file = home.key_file()
        self._passphrase = passphrase
        self._key: Ed25519PrivateKey | None = None

    def status(self) -> Status:
        found = Status.model_validate(self._ask(requests.Status()))
        return status_checks.seen_from_outside(self._record, found, self._ask)

    def log(self, path: str | None = None, *, limit: int | None = None) -> list[Event]:
        """The last `limit` events of the ward, or of one file or folder, oldest first."""
        return last_events(self._ask, history.Log(path=path, limit=0), limit)

    def read(self, path: str, version: int | None = None) -> bytes:
        """The committed bytes: now, or of a version counted from 1."""
        asked = history.Show(path=path, version=version)
        return history.Content.model_validate(self._ask(asked)).data

    def proposals(self) -> list[Proposal]:
        return [Proposal.model_validate(each) for each in self._ask(requests.Proposals())]

    def proposal(self, which: int | str) -> ProposalDetail:
        """One proposal in full: by id, or the newest one for a path."""
        return ProposalDetail.model_validate(self._ask(requests.Proposal(which=which)))

    def verify(self) -> Verification:
        return Verification.model_validate(self._ask(history.Verify()))

    def approve(
        self, proposal: ProposalDetail, *, reason: str | None = None, always: bool = False
    ) -> Outcome:
        """Apply exactly the edits in `proposal`, or refuse if it or its files have changed.

        With `always`, also give a standing approval. If none can be given, nothing is changed.
        """
        return self._order(
            requests.Approve(id=proposal.id, digest=proposal.digest, reason=reason, always=always)
        )

    def reject(self, proposal: Proposal, *, reason: str | None = None) -> Outcome:
        return self._order(requests.Reject(id=proposal.id, reason=reason))

    def put(self, path: str, data: bytes) -> Outcome:
        return self._order(requests.Put(path=path, data=data))

    def remove(self, path: str) -> Outcome:
        return self._order(requests.Remove(path=path))

    def repair(self, path: str, *, adopt: bool = False) -> Outcome:
        return self._order(requests.Repair(path=path, adopt=adopt))

    def snap(self, path: str, *, reason: str | None = None) -> Outcome:
        return self._order(requests.Snap(path=path, reason=reason))

    def reweave(self, path: str, *, reason: str) -> Outcome:
        return self._order(requests.Reweave(path=path, reason=reason))

    def _ask(self, query: Message, on_progress: OnProgress | None = None) -> Any:
        return self._exchange(query, None, on_progress)

    def _exchange(
        self, request: Message, key: "Ed25519PrivateKey | None", on_progress: OnProgress | None
    ) -> Any:
        """The one way to the daemon, which a ward on another host replaces."""
        return connection.exchange(self._record, request, key, on_progress)

    def _order(self, command: Message) -> Outcome:
        return Outcome.model_validate(send_signed(self, command))

    def _signer(self) -> "Ed25519PrivateKey | None":
        """The key, if any. With none a request is still sent, so that it is on the record."""
        from wardfs.client import keyfile

        trusted = partial(status_checks.trusted, self._ask)
        self._key = self._key or keyfile.choose(self._key_file, self._passphrase, trusted)
        return self._key
