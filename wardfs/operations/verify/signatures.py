"""The principal's signatures in the ledger: who signed, and whether each event is what was signed.

1. Each of the principal's events has a proof, by a key that was trusted at its time.
2. A nonce belongs to one request, whose events follow each other. Only the daemon's own events
   come between them, and anything between those of a prune, which lets the mount be served.
3. The request is the one that the statement names, and covers the event (`signed_requests`).
4. A proof without its request is valid only in the old form, and before the first that has one.
5. A deferred request came before its expiry, and a passkey's is deferred.
6. A passkey signed only what it may, and left the policy as it was.
"""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from wardfs import passkeys, signing
from wardfs.errors import BadInput
from wardfs.gate.change import PRINCIPAL
from wardfs.messages import Envelope
from wardfs.messages.once import Once
from wardfs.operations.keys import RECOVERER
from wardfs.operations.verify import leased_events
from wardfs.operations.verify.signed_requests import SignedRequest
from wardfs.policy import POLICY_FILE
from wardfs.signing import PublicKey
from wardfs.store.events.ledger import DAEMON, Event
from wardfs.store.store import Store

# Whoever makes a ward names its keys, so there is no signature to check yet.
BY_PROTECT = {"by": "protect"}
UNSIGNED = "has a proof with no signature"

_SLACK = 3600  # seconds that may pass between taking a request and its first event
_OWNERS_ALONE = {"adopt", "alerts", "apply", "backup", "export", "import", "key", "prune"}
_OWNERS_ALONE |= {
    "rebuild",
    "release",
    "repair",
    "restore",
    "reweave",
    "split",
    "standing",
    "unprotect",
}
_UNREADABLE = (AttributeError, BadInput, IndexError, KeyError, OverflowError, TypeError, ValueError)


class Signatures:
    """Checks the proof of each event. It is shown all that the chain vouches for, in order."""

    def __init__(self, store: Store) -> None:
        self.partly_checked = 0
        self._store = store
        self._trusted: dict[str, PublicKey] = {}
        self._nonces: dict[str, int] = {}  # each with the event that first used it
        self._open: dict[
            tuple[str, ...], SignedRequest
        ] = {}  # by proof: those that may have more events
        self._leased = leased_events.LeasedEvents()
        self._keeps_requests = False
        self._is_recovering = False

    def fault(self, event: Event) -> str | None:
        try:
            proof = event.get("detail", {}).get("authorization")
            if leased_events.is_one(event):
                self._close()
                cause = self._leased.fault(event)
            else:
                cause = self._judge_unsigned(event) if proof is None else self._judge(event, proof)
                cause = cause or self._leased.follow(event, partial(signed_request, self._store))
            self._follow_keys(event)
        except _UNREADABLE:
            cause = "has a key or a signature that cannot be read"
        return cause and f"ledger event {event['seq']} {cause}"

    def unlogged_keys(self) -> Iterator[str]:
        """Report keys on which the store and the ledger differ, after the last event."""
        in_force = self._store.principals.trusted().keys()
        for name in sorted(in_force - self._trusted.keys()):
            yield f"the key {name} is trusted, but not by the ledger's account"
        for name in sorted(self._trusted.keys() - in_force):
            yield f"the key {name} is not trusted, though the ledger has it"

    def _judge_unsigned(self, event: Event) -> str | None:
        name, writer, decision = event["event"], event["writer"], event.get("decision")
        if (name, writer) == ("key", RECOVERER):
            self._is_recovering |= decision == "recovered"
            if self._is_recovering and decision in ("recovered", "removed"):
                self._open.clear()
                return None
        self._is_recovering = False
        is_importing = any("import" in each.ops for each in self._open.values())
        if is_importing and name in ("fray", "snap") and decision is None:
            return None  # tension that came in the .weave file
        if name == "mount":
            self._open.clear()
        elif writer != DAEMON:
            self._close()
        is_owners = name in _OWNERS_ALONE or decision == "vetoed"
        if writer == PRINCIPAL or (is_owners and decision not in ("refused", "held")):
            return "is the principal's, but has no proof"
        return None

    def _judge(self, event: Event, proof: dict[str, Any]) -> str | None:
        if proof == BY_PROTECT:
            if event["seq"] == 2:
                self._open[()] = SignedRequest(self._store, 2, {"op": "protect"})
            return None if () in self._open and self._open[()].admits(event) else UNSIGNED
        if "signature" not in proof:
            return UNSIGNED
        if proof["key"] not in self._trusted:
            return "was signed by a key that the ward did not trust then"
        name = proof["key"], proof["statement"], proof["signature"], str(proof.get("assertion"))
        if name not in self._open and (cause := self._begin(event, name)):
            return cause
        request = self._open[name]
        is_repeated = event["seq"] > request.first
        if is_repeated and ("request" in proof or "plan" in proof):
            return f"has a proof that was copied from event {request.first}"
        if is_repeated and proof.get("request_in", request.first) != request.first:
            return "quotes a request that is not the one that was signed"
        if event["writer"] != PRINCIPAL or not request.admits(event):
            return (
                f"has the proof of event {request.first}, which does not cover it"
                if is_repeated
                else "is not what the principal signed"
            )
        if passkeys.is_by_passkey(proof) and self._is_past_a_passkey(request, event):
            return "was signed by a passkey, which may not sign for that"
        self.partly_checked += request.is_in_doubt or not request.asked
        return None

    def _is_past_a_passkey(self, request: SignedRequest, event: Event) -> bool:
        if request.asked.get("op") not in passkeys.MAY_SIGN:
            return True
        if event.get("path") != POLICY_FILE or "hash" not in event:
            return False
        # A repair names the version that was in force, or makes one more that is like it.
        found = (self._store.history.version(POLICY_FILE, event["version"] - n) for n in (0, 1))
        before = next((each for each in found if each and each.seq < event["seq"]), None)
        return before is None or before.hash.hex() != event["hash"]

    def _begin(self, event: Event, name: tuple[str, ...]) -> str | None:
        """Check the proof of a request's first event, and open that request."""
        proof = event["detail"]["authorization"]
        statement = proof["statement"]
        signed = Envelope(
            request="", signature=proof["signature"], assertion=proof.get("assertion")
        )
        if not passkeys.has_signed(self._trusted[proof["key"]], signed, statement.encode()):
            return "has a signature that is not the principal's"
        form, ward_id, nonce = signing.read_statement(statement)
        if ward_id != self._store.id:
            return "has a signature that was made for another ward"
        if "." in nonce or signed.assertion:
            nonce, expires = Once.read(nonce)
            if event["time"] / 1e9 > expires + _SLACK:
                return "has a signature that had expired"
        if (first := self._nonces.setdefault(nonce, event["seq"])) != event["seq"]:
            return f"has a proof that was copied from event {first}"
        if "request" not in proof and (self._keeps_requests or form != signing.OLD_FORM):
            return "lacks the request that was signed"
        asked = signed_request(self._store, event)
        if asked is None and ("request" in proof or "request" in event["detail"]):
            return "quotes a request that is not the one that was signed"
        self._keeps_requests |= "request" in proof
        if event["event"] == "prune":
            self._open.clear()
        self._close()
        self._open[name] = SignedRequest(self._store, event["seq"], asked, proof.get("plan"))
        return None

    def _close(self) -> None:
        self._open = {name: each for name, each in self._open.items() if each.ops == {"prune"}}

    def _follow_keys(self, event: Event) -> None:
        if event["event"] == "protect" and event["seq"] == 1:
            lines = event["detail"]["principal_keys"]
        elif event["event"] == "key" and event.get("decision") in ("added", "recovered", "removed"):
            lines = [event["detail"]["public_key"]]
        else:
            return
        for key, _ in map(signing.parse_any, lines):
            self._trusted[signing.fingerprint(key)] = key
            if event.get("decision") == "removed":
                del self._trusted[signing.fingerprint(key)]


def signed_request(store: Store, event: Event) -> dict[str, Any] | None:
    """The request behind an event, if the ledger has the one that its statement names."""
    try:
        detail, proof = event["detail"], event["detail"]["authorization"]
        # In the old form only a prune has its request, and not as text.
        text = store.ledger.request_of(proof) or json.dumps(detail["request"])
        form, _, nonce = signing.read_statement(proof["statement"])
        statement = signing.statement(store.id, nonce, text, form).decode()
        is_named = "signature" in proof and statement == proof["statement"]
        return dict(json.loads(text)) if is_named else None
    except _UNREADABLE:
        return None
