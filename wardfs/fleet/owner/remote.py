"""A ward on another host. It takes the same requests as one here, by another transport."""

from contextlib import suppress
from typing import Any

from wardfs.client import deferred
from wardfs.errors import NoDaemon, WardError
from wardfs.fleet import Queued, protocol, wire
from wardfs.fleet.owner import checks
from wardfs.fleet.owner.client import Fleet
from wardfs.fleet.owner.seen import Seen
from wardfs.messages import Message, keys, replies, requests, timestamp, views
from wardfs.messages.once import Once

LASTS = 86400  # seconds for which a decision can wait, unless the owner says otherwise

# These are only steps towards a decision, and of no use unless they are answered now.
_NOW_OR_NEVER = (requests.Split, requests.Rehearse, requests.Query)


class RemoteWard:
    def __init__(self, fleet: Fleet, standing: protocol.Standing, lasts: float = LASTS) -> None:
        assert standing.ward
        self._fleet, self._lasts = fleet, lasts
        self.host, self.id = standing.host, standing.ward
        self.directory = standing.summary.directory
        self._seen = Seen(standing.name)

    def exchange(self, request: Message, key: deferred.Key | None) -> Any:
        """Ask the ward, or sign for it. Raises `Queued` if a decision has to wait for it."""
        if key is None:
            return self.ask(request)
        if isinstance(request, _NOW_OR_NEVER):
            shown = self._shown(request)
            answer = self._fleet.ask(self._signed(request, key, deferred.AT_ONCE), self.host)
            checks.must_fit(request, answer, shown)
            return answer
        decision = self._signed(request, key, self._lasts)
        try:
            outcome = wire.read(protocol.Delivery, self._fleet.ask(decision))
        except wire.Unreachable as error:
            error.add_note("The decision may not have been sent. Look again when the hub is back.")
            raise
        self._seen.forget(decision.proposals)
        if outcome.waits is None:
            return outcome.answer
        raise Queued(
            f"Your decision ({decision.about}) is signed, and waits for {self.host} until "
            f"{timestamp(decision.expires * 10**9)}. {outcome.waits}"
        )

    def status(self) -> replies.Status:
        return wire.read(replies.Status, self.ask(requests.Status(brief=True)))

    def ask(self, query: Message) -> Any:
        try:
            answer = self._fleet.ask(
                protocol.Ask(ward=self.id, query=query.model_dump()), self.host
            )
        except NoDaemon:
            if (answer := self._seen.recall(query)) is None:
                raise
            return answer
        checks.must_fit(query, answer, None)
        try:
            self._seen.note(query, answer)
        except (KeyError, TypeError):
            raise wire.unreadable() from None
        if isinstance(query, requests.Proposal):
            with suppress(WardError):
                self.ask(keys.Keys())  # by which to choose a key, should the host go away now
        return answer

    def _shown(self, request: Message) -> replies.ProposalDetail | None:
        if isinstance(request, requests.Split):
            with suppress(WardError):
                answer = self.ask(requests.Proposal(which=request.id))
                return wire.read(replies.ProposalDetail, answer)
        return None

    def _signed(self, command: Message, key: deferred.Key, lasts: float) -> protocol.Decision:
        envelope = deferred.sealed(self.id, command, key, lasts)
        once, numbers = Once.read(envelope.once), _decided_by(command)
        about = (getattr(command, "op", ""), *map(str, numbers), getattr(command, "path", None))
        return protocol.Decision(
            id=once.id,
            host=self.host,
            ward=self.id,
            directory=self.directory,
            envelope=envelope,
            expires=once.expires,
            about=" ".join(filter(None, about))[:200],
            proposals=numbers,
        )


def _decided_by(command: Message) -> list[int]:
    match command:
        case requests.Approve() | requests.Amend():
            return [command.id]
        case requests.Reject():
            return [command.id, *command.also]
        case views.ApproveMany():
            return [each.id for each in command.proposals]
    return []
