"""Which ledger events one signed request accounts for.

`EXPECTED` has a row for each command. Besides its own events, any command may end in one refusal,
and one that writes ward.toml also brings files under guard, lets others go, and logs the new
policy.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from blake3 import blake3

from wardfs import paths, signing
from wardfs.errors import StoreBroken
from wardfs.messages import apply
from wardfs.operations.verify.leased_events import says_what_was_asked, undoes_its_own
from wardfs.policy import POLICY_FILE
from wardfs.store.events.ledger import Event
from wardfs.store.store import Store
from wardfs.store.texts.contents import pruned_by


class SignedRequest:
    """One request, which is shown its events in order.

    `asked` is None if the ledger has only its hash. Its events must then fit some one command.
    """

    def __init__(
        self, store: Store, first: int, asked: dict[str, Any] | None, plan: str | None = None
    ) -> None:
        self.store, self.first, self.asked, self._plan = store, first, asked or {}, plan
        self.ops = {
            op
            for op, rule in EXPECTED.items()
            if (asked["op"] == op if asked is not None else op != "protect")
            and (first == _AFTER_PROTECT or not rule.founds)
        }
        self.is_in_doubt = False  # of the last event: text that would settle it has been pruned
        self._seen: set[tuple[object, ...]] = set()
        self._parts: dict[str, SignedRequest] = {}
        self._has_policy = self._has_acted = self._has_ended = False

    def admits(self, event: Event) -> bool:
        """True if this may be its next event, which then counts as one of its own."""
        subject = event["event"], event.get("path"), event.get("proposal")
        self.is_in_doubt = False
        if self._has_ended or subject in self._seen or not self.ops:
            return False
        if event.get("decision") == "refused":
            fits = self._has_ended = (not self._has_acted or self._is_a_batch) and self._is_about(
                event
            )
        else:
            fits = self._is_own(event) or self._follows_from_policy(event)
        if fits:
            self._seen.add(subject)
            self._has_policy |= event.get("path") == POLICY_FILE and "hash" in event
            self._has_acted |= "hash" in event or event["event"] not in ("policy", "repair")
        return fits

    @property
    def _is_a_batch(self) -> bool:
        return self.asked.get("op") in ("approve-many", "repair-many")

    def part(self, asked: dict[str, Any]) -> "SignedRequest":
        """One of the requests that a batch stands for."""
        if (name := json.dumps(asked)) not in self._parts:
            self._parts[name] = SignedRequest(self.store, self.first, asked)
        return self._parts[name]

    def _is_about(self, event: Event) -> bool:
        top = self.asked.get("path")
        return top in (None, POLICY_FILE) or paths.is_within(event.get("path", top), top)

    def _is_own(self, event: Event) -> bool:
        kind = f"{event['event']} {event.get('decision')}".removesuffix(" permitted")
        ops = {
            op
            for op in self.ops
            if kind in (rule := EXPECTED[op]).events
            and not (rule.has_one_event and self._has_acted)
            and (not self.asked or rule.fits(self, event))
        }
        self.ops = ops or self.ops
        return bool(ops)

    def _follows_from_policy(self, event: Event) -> bool:
        name, path = event["event"], event.get("path")
        if event.get("decision") != "permitted" or not path:
            return False
        if name == "policy":  # an admission logs the policy in force, if a crash left it unlogged
            self._has_ended = self._has_policy and not any(EXPECTED[op].founds for op in self.ops)
            return path == POLICY_FILE and (self._has_policy or bool(self.ops & _APPROVALS))
        if name == "release" or not self._has_policy:
            return self._has_policy
        if not ("hash" in event and any(name in EXPECTED[op].events for op in self.ops)):
            return False
        before = self.store.history.version(path, event["version"] - 1)
        return before is None or before.removed is not None

    @cached_property
    def _steps(self) -> list[apply.Step]:
        said = paths.encode(self._plan or "")
        is_signed = said and blake3(said).hexdigest() == self.asked["digest"]
        return apply.Plan.model_validate(json.loads(said)).steps if is_signed else []

    @cached_property
    def links(self) -> set[str]:
        """The symlinks that an `apply` changes. One is deleted if a free file takes its place."""
        return {each.path for each in self._steps if each.before and each.before.kind == "symlink"}

    @cached_property
    def hashes(self) -> dict[str, str | None]:
        """What an approval or an `apply` leaves at each path, if that is what the digest names."""
        digest, proposals = self.asked["digest"], self.store.proposals
        if self._plan is not None:
            return {each.path: (each.after and each.after.hash) or None for each in self._steps}
        number = self.asked.get("id", 0)
        edits = proposals.edits(number) if proposals.digest(number) == digest else []
        return {edit.path: edit.hash.hex() if edit.hash else None for edit in edits}


def _says(request: SignedRequest, event: Event, *names: str) -> bool:
    return all(event.get(name) == request.asked.get(name) for name in names)


def _is_within(request: SignedRequest, event: Event) -> bool:
    return paths.is_within(event.get("path", ""), request.asked.get("path") or "")


def _is_listed(request: SignedRequest, event: Event) -> bool:
    return bool(request.hashes.get(event["path"], "") == event.get("hash"))


def _is_an_old_text(request: SignedRequest, event: Event) -> bool:
    return request.store.history.had(event["path"], bytes.fromhex(event["hash"]), event["seq"])


def _put(request: SignedRequest, event: Event) -> bool:
    return _says(request, event, "path") and event["hash"] == request.asked["data"]["blake3"]


def _approve(request: SignedRequest, event: Event) -> bool:
    if event.get("proposal", request.asked["id"]) != request.asked["id"] or not request.hashes:
        return False
    if event["event"] == "proposal":
        return "proposal" in event and _says(request, event, "reason")
    if event["event"] == "standing":
        is_about = any(paths.is_within(path, event["path"]) for path in request.hashes)
        return bool(request.asked.get("always")) and is_about and bool(event["path"])
    if event["event"] == "admit":
        return event["path"] in request.hashes
    if "data" not in request.asked:
        return _is_listed(request, event)
    return event["path"] in request.hashes and _starts_with(request, event, request.asked["data"])


def _approve_many(request: SignedRequest, event: Event) -> bool:
    same = {"op": "approve", "reason": request.asked.get("reason")}
    named = (e for e in request.asked["proposals"] if e["id"] == event.get("proposal", e["id"]))
    return any(_approve(request.part(each | same), event) for each in named)


def _starts_with(request: SignedRequest, event: Event, data: dict[str, Any]) -> bool:
    """Does the version begin with the signed text? What was appended meanwhile may follow it."""
    if event["hash"] == data["blake3"]:
        return True
    if event["detail"]["size"] <= data["size"]:
        return False
    version = request.store.history.version(event["path"], event["version"])
    try:
        if version and not pruned_by(version.content):
            text = request.store.history.read(event["path"], version)
            return blake3(text[: data["size"]]).hexdigest() == str(data["blake3"])
    except StoreBroken:  # which is a finding of its own
        pass
    request.is_in_doubt = True
    return True


def _reject(request: SignedRequest, event: Event) -> bool:
    numbers = request.asked["id"], *request.asked.get("also", ())
    return event["proposal"] in numbers and _says(request, event, "reason")


def _split(request: SignedRequest, event: Event) -> bool:
    return bool(event["detail"]["of"] == request.asked["id"])


def _revoke(request: SignedRequest, event: Event) -> bool:
    return event["proposal"] in request.asked["ids"]


def _mend(request: SignedRequest, event: Event) -> bool:
    asked = request.asked
    if "hash" not in event:  # what was planted there, or in the place of a folder above
        return paths.is_within(asked["path"], event["path"]) and "deleted" not in event["detail"]
    if asked["op"] == "adopt":
        return _says(request, event, "path", "hash")
    return _says(request, event, "path") and (asked.get("adopt") or _is_an_old_text(request, event))


def _repair_many(request: SignedRequest, event: Event) -> bool:
    named = (path for path in request.asked["paths"] if paths.is_within(path, event["path"]))
    return any(_mend(request.part({"op": "repair", "path": path}), event) for path in named)


def _restore(request: SignedRequest, event: Event) -> bool:
    asked = request.asked
    if asked.get("at") is not None:
        is_old = "hash" not in event or _is_an_old_text(request, event)
        return is_old and _is_within(request, event)
    if not (_says(request, event, "path") and "hash" in event):
        return False
    if asked.get("version") is None:
        return True
    version = request.store.history.version(event["path"], asked["version"])
    return version is not None and version.hash.hex() == event["hash"]


def _undo(request: SignedRequest, event: Event) -> bool:
    texts = {each["path"]: each["data"] for each in request.asked["files"]}
    if event["path"] not in texts or (data := texts[event["path"]]) is None:
        return event["path"] in texts and "hash" not in event
    return "hash" in event and _starts_with(request, event, data)


def _prune(request: SignedRequest, event: Event) -> bool:
    """Is the event within the prune? `problems` checks the age of each version that is gone."""
    asked, logged = request.asked, event["detail"].get("versions", ())
    if asked.get("path") and (span := asked.get("versions")):
        is_inside = all(span[0] <= first <= last <= span[1] for first, last in logged)
        return is_inside and _says(request, event, "path") and "proposal" not in event
    if asked.get("proposal") is not None:
        return not logged and _says(request, event, "proposal")
    return _is_within(request, event)


def _apply(request: SignedRequest, event: Event) -> bool:
    is_unlinked = "hash" not in event and event.get("path") in request.links
    is_listed = "path" not in event or is_unlinked or _is_listed(request, event)
    return is_listed and event["reason"] == request.asked["command"]


def _add_key(request: SignedRequest, event: Event) -> bool:
    key, _ = signing.parse_any(request.asked["public_key"])
    return bool(event["detail"]["public_key"] == signing.public_line(key))


def _remove_key(request: SignedRequest, event: Event) -> bool:
    key, _ = signing.parse_any(event["detail"]["public_key"])
    return bool(request.asked["fingerprint"] == signing.fingerprint(key))


def _receiver(request: SignedRequest, event: Event) -> bool:
    return request.asked.get("name") in (None, event["reason"])


def _to_file(request: SignedRequest, event: Event) -> bool:
    return bool(event["reason"] == f"to {request.asked['file']}")


@dataclass(frozen=True, slots=True)
class Expected:
    events: tuple[str, ...]  # each with its decision, unless that is "permitted"
    fits: Callable[[SignedRequest, Event], bool] = lambda request, event: True
    has_one_event: bool = False
    founds: bool = False  # it makes the ward, and so only the first events can be its own


_AFTER_PROTECT = 2
_APPROVALS = {"approve", "amend", "approve-many"}
_APPROVAL = Expected(
    ("approve", "proposal approved", "admit admitted", "standing granted"), _approve
)
_LEASE = Expected(("lease opened",), lambda r, e: says_what_was_asked(r.asked, e), True)

EXPECTED = {
    "put": Expected(("write",), _put, has_one_event=True),
    "rm": Expected(("delete",), _is_within),
    "approve": _APPROVAL,
    "amend": _APPROVAL,
    "approve-many": Expected(("approve", "proposal approved", "admit admitted"), _approve_many),
    "rehearse": Expected(()),
    "reject": Expected(("proposal rejected", "proposal vetoed"), _reject),
    "split": Expected(("split",), _split, has_one_event=True),
    "revoke": Expected(("standing revoked",), _revoke),
    "repair": Expected(("repair",), _mend),
    "adopt": Expected(("repair",), _mend),
    "reweave": Expected(("reweave", "repair"), _mend),
    "repair-many": Expected(("reweave", "repair"), _repair_many),
    "snap": Expected(("snap",), lambda *both: _says(*both, "path", "reason"), has_one_event=True),
    "restore": Expected(("restore",), _restore),
    "undo": Expected(("restore",), _undo),
    "prune": Expected(("prune",), _prune),
    "apply": Expected(("apply",), _apply),
    "as-owner": _LEASE,
    "unlock": _LEASE,
    "lock": Expected(("lease locked",), has_one_event=True),
    "undo-lease": Expected(("restore",), lambda r, e: undoes_its_own(r.store, r.asked, e)),
    "add-key": Expected(("key added",), _add_key, has_one_event=True),
    "remove-key": Expected(("key removed",), _remove_key, has_one_event=True),
    "add-receiver": Expected(("alerts added",), _receiver, has_one_event=True),
    "remove-receiver": Expected(("alerts removed",), _receiver, has_one_event=True),
    "set-digest": Expected(("alerts changed",), _receiver, has_one_event=True),
    "relocate": Expected(("relocate",), _to_file, has_one_event=True),
    "test-receivers": Expected(("alerts tested",), _receiver, has_one_event=True),
    "backup": Expected(("backup",), _to_file, has_one_event=True),
    "schedule-backups": Expected(
        ("backup scheduled", "backup unscheduled"),
        lambda r, e: (e["decision"] == "scheduled") == bool(r.asked.get("schedule")),
        has_one_event=True,
    ),
    "export": Expected(("export",), _to_file, has_one_event=True),
    "unmount": Expected(("unmount",), has_one_event=True),
    "restart": Expected(("restart",), has_one_event=True),
    "unprotect": Expected(("unprotect",), has_one_event=True),
    "protect": Expected(("adopt",), founds=True),
    "import": Expected(("import",), founds=True),
    "rebuild": Expected(("rebuild", "adopt", "snap"), founds=True),
}
