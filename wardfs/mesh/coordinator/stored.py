"""A stored message: its row, its checks, its moves and its events."""

import json
from functools import lru_cache
from typing import Any

from wardfs.mesh import canonical, results, states
from wardfs.mesh.coordinator import policy
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.errors import MeshError, require
from wardfs.mesh.methods import OfMessage
from wardfs.mesh.models import Envelope
from wardfs.mesh.models.base import new_id, stamp

CONFLICT = "revision_or_state_conflict"


@lru_cache(128)
def _envelope(body: str) -> Envelope:
    return Envelope.model_validate_json(body)


class Message:
    def __init__(self, call: Call, row: Any) -> None:
        self._call = call
        self.row: dict[str, Any] = dict(zip(row.keys(), row, strict=True))
        self.seq: int = row["seq"]

    @classmethod
    def lookup(cls, call: Call, sender: str, id: str) -> "Message | None":
        row = call.db.row("SELECT * FROM messages WHERE id = ? AND sender = ?", id, sender)
        return cls(call, row) if row else None

    @classmethod
    def named(cls, call: Call, asked: OfMessage) -> "Message":
        if (found := cls.lookup(call, asked.sender_incarnation_id, asked.message_id)) is None:
            raise MeshError("message_not_found")
        return found

    @classmethod
    def received(cls, call: Call, asked: OfMessage) -> "Message":
        found = cls.named(call, asked)
        call.must_be(found.envelope.target)
        return found

    @classmethod
    def at(cls, call: Call, seq: int) -> "Message":
        return cls(call, call.db.row("SELECT * FROM messages WHERE seq = ?", seq))

    @property
    def envelope(self) -> Envelope:
        return _envelope(self.row["body"])

    @property
    def revision(self) -> int:
        return int(self.row["revision"])

    @property
    def name(self) -> dict[str, Any]:
        """The message's name, as the params of a method have it."""
        return {"sender_incarnation_id": self.row["sender"], "message_id": self.row["id"]}

    @property
    def state(self) -> results.State:
        row = self.row
        return results.State(
            revision=row["revision"],
            delivery=row["delivery"],
            decision=row["decision"],
            decision_reason_code=row["reason_code"],
            delivery_failure_reason=row["failure"],
            outcome=row["outcome"],
        )

    @property
    def is_expired(self) -> bool:
        return policy.has_expired(self._call, self.row)

    @property
    def is_authorized(self) -> bool:
        """Whether the very grant that it was sent under still allows it."""
        grant = policy.permitting(self._call, self.envelope)
        return grant is not None and grant.grant_id == self.row["grant_id"]

    @property
    def is_callers(self) -> bool:
        return any(map(self._call.is_task, (self.envelope.sender, self.envelope.target)))

    @property
    def submission(self) -> Any:
        """Its latest submission. Any before that was confirmed as not submitted."""
        query = "SELECT * FROM submissions WHERE message = ? ORDER BY rowid DESC LIMIT 1"
        return self._call.db.row(query, self.seq)

    def has_submission(self, *wanted: str) -> bool:
        return bool((found := self.submission) and found["state"] in wanted)

    def must_be_in_force(self) -> None:
        require(self.is_authorized, "policy_denied")
        require(not self.is_expired, "message_expired")

    def may_move(self, machine: str, target: str) -> bool:
        return states.may_move(machine, self.row[machine], target)

    def set(self, **columns: object) -> None:
        self.row |= columns
        assignments = ", ".join(f"{name} = ?" for name in columns)
        query = f"UPDATE messages SET {assignments} WHERE seq = ?"
        self._call.db.rows(query, *columns.values(), self.seq)

    def move(self, **columns: object) -> None:
        """The one way that a disposition changes."""
        for machine in columns.keys() & {"delivery", "decision", "outcome"}:
            require(self.may_move(machine, str(columns[machine])), CONFLICT)
        self.set(revision=self.revision + 1, **columns)

    def log(self, kind: str, /, **detail: object) -> None:
        row = self.row
        self._call.db.rows(
            "INSERT INTO events VALUES (NULL,?,?,?,?,?,?,?,?)",
            *(self.seq, row["sender"], row["target"], new_id("evt"), kind, row["revision"]),
            *(self._call.now, canonical.plain_text(detail)),
        )

    def events(self) -> list[Any]:
        query = "SELECT * FROM events WHERE message = ? ORDER BY cursor"
        return self._call.db.rows(query, self.seq)


def event_fields(row: Any) -> dict[str, Any]:
    return {
        "event_id": row["id"],
        "event_type": row["type"],
        "revision": row["revision"],
        "occurred_at": stamp(row["time"]),
        "detail": json.loads(row["detail"]),
        "detail_json": row["detail"],
    }
