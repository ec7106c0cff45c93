"""Puts the fleet's questions and decisions to this host's wards. It holds no key.

A daemon takes some unsigned requests that do more than look, such as a peer's suggestion. So only
the kinds of request that are named here are passed on.
"""

import json

from wardfs import home
from wardfs.client import connection
from wardfs.errors import BadInput, Refused
from wardfs.fleet import protocol
from wardfs.home import Record
from wardfs.messages import (
    Envelope,
    Message,
    digest,
    history,
    keys,
    leases,
    provenance,
    requests,
    standing,
    views,
)
from wardfs.messages.requests import Command, Query

_KINDS: dict[object, type[Message]] = {
    kind.model_fields["op"].default: kind
    for module in (digest, history, keys, provenance, requests, standing, views)
    for kind in (*vars(module).values(), leases.PlanUndoLease, leases.UndoLease)
    if isinstance(kind, type) and issubclass(kind, Query | Command) and "op" in kind.model_fields
}
# Their answers have names, counts and verdicts, and no file's text.
_FREE_OF_TEXT = (
    *(requests.Status, requests.Explain, requests.Losses, keys.Keys, standing.Standing),
    *(views.Pulse, views.Weave, views.Absences, views.Timeline, views.Search, views.Chain),
    *(requests.Approve, requests.Reject, requests.Put, standing.Revoke),
    *(keys.AddKey, keys.RemoveKey),
    *(requests.Repair, requests.Reweave, views.RepairMany),
)


def ask(asked: protocol.Ask, *, sends_texts: bool) -> object:
    return _pass_on(asked.ward, Envelope(request=json.dumps(asked.query)), sends_texts)


def deliver(decision: protocol.Decision, *, sends_texts: bool) -> object:
    return _pass_on(decision.ward, decision.envelope, sends_texts)


def _pass_on(ward: str, envelope: Envelope, sends_texts: bool) -> object:
    try:
        said = json.loads(envelope.request)
        request = _KINDS[said["op"]].model_validate(said)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise BadInput(
            "The host passes on no such request. Run the same release of wardfs everywhere."
        ) from None
    if not (sends_texts or _is_free_of_text(request)):
        raise Refused(
            "That would show the text of a file, and this host sends none. Look on the host "
            "itself, or allow it there with `wardfs fleet link --texts`."
        )
    return connection.deliver(_record(ward), envelope)


def _is_free_of_text(request: Message) -> bool:
    match request:
        case requests.Proposals():
            return not request.previews
        case history.Log():
            return request.grep is None
        case history.Show():
            return request.path == "ward.toml"  # the owner's own, and `fleet policy` needs it
    return isinstance(request, _FREE_OF_TEXT)


def _record(ward: str) -> Record:
    if found := next((each for each in home.survey()[0] if each.id == ward), None):
        return found
    raise BadInput("That ward is no longer on its host. See `wardfs fleet status`.")
