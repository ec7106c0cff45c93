"""A ward's own task: it turns suggestions into proposals, and the ledger into messages.

It holds no key, so nothing that it is sent can approve anything.

What a ledger event causes is committed together with how far the ledger has been read, so each
happens once. The ledger is read before the mailbox: a suggestion that became a proposal just before
a crash is then found there, and is not proposed again.
"""

from contextlib import AbstractContextManager, suppress
from typing import Any

from wardfs.client import Event, connection
from wardfs.client.ward import last_events
from wardfs.errors import BadInput, NoDaemon, OverLimit, Refused, WardError
from wardfs.home import Record
from wardfs.mesh import directory, mail, states
from wardfs.mesh.coordinator import Coordinator
from wardfs.mesh.coordinator.call import Call
from wardfs.mesh.coordinator.stored import Message
from wardfs.mesh.directory import Member
from wardfs.mesh.errors import MeshError
from wardfs.mesh.models.base import milliseconds
from wardfs.mesh.wards import suggestions
from wardfs.messages import Message as Query
from wardfs.messages import history, peers

_DECIDED = ("approved", "rejected", "vetoed")
_STILL_NEWS = 5 * 60_000  # milliseconds: an older snap, found after a pause, stops no run
_AT_ONCE = 20  # of one kind of work, before the others have their turn


class Bridge:
    def __init__(self, coordinator: Coordinator, member: Member, record: Record) -> None:
        self._coordinator, self._member, self._record = coordinator, member, record
        self._taken = 0  # the last message that has been dealt with

    def step(self) -> None:
        self._read_ledger()
        for _ in range(_AT_ONCE):
            if not self._take_message():
                break
        self._trace_sent()

    def _acting(self) -> AbstractContextManager[Call]:
        """A transaction as the ward. Never ask the daemon in one: it may wait for the mesh."""
        return self._coordinator.acting(directory.caller(self._member.task))

    def _ask(self, query: Query) -> Any:
        return connection.exchange(self._record, query, None, None)

    def _mark(self, name: str) -> int:
        query = f"SELECT {name} FROM wards WHERE id = ?"
        return int(self._coordinator.db.value(query, self._member.id))

    def _set_mark(self, name: str, value: int) -> None:
        self._coordinator.db.rows(
            f"UPDATE wards SET {name} = ? WHERE task = ?", value, self._member.task.incarnation_id
        )

    def _read_ledger(self) -> None:
        (head,), seen = last_events(self._ask, history.Log(limit=0), 1), self._mark("ledger")
        if head.seq == seen:
            return
        kinds = ["suggest", "proposal", "fray", "snap"]
        news = history.Log(after=seen, before=head.seq + 1, limit=0, events=kinds)
        events = last_events(self._ask, news, None)
        with self._acting() as call:
            if head.seq < seen:  # put back from a backup, so its proposals' ids will be used anew
                suggestions.give_up(call, self._member)
            for event in events:
                if event.decision != "refused":
                    self._hear(call, event)
            self._set_mark("ledger", head.seq)

    def _hear(self, call: Call, event: Event) -> None:
        if event.event == "suggest":
            origin = event.detail.get("peer", {})
            message = Message.lookup(call, origin.get("incarnation"), origin.get("message"))
            if message and event.proposal:
                suggestions.hold(call, self._member, message, event.proposal)
        elif event.event == "proposal":
            suggestions.settle(call, self._member, event)
            if event.decision in _DECIDED:
                said = f"Proposal {event.proposal}, for {event.path or '.'}, was {event.decision}"
                self._tell(call, "notify", said + (f": {event.reason}" if event.reason else "."))
        else:
            what = "snapped, and is read-only" if event.event == "snap" else "frayed"
            said = f"{event.path} has {what}" + (f": {event.reason}" if event.reason else ".")
            self._tell(call, "notify", said)
            if event.event == "snap" and call.now - milliseconds(event.time) < _STILL_NEWS:
                self._tell(call, "interrupt", said)

    def _tell(self, call: Call, intent: states.Intent, text: str) -> None:
        """Write to the familiar: not without a grant, and no `interrupt` if it is idle."""
        plain = text.encode(errors="backslashreplace").decode()[:10_000]
        with suppress(MeshError, BadInput):
            familiar = directory.find(call, self._member.familiar.incarnation_id)
            mail.send(call, self._member.task, familiar, intent, plain, "News from your ward.")

    def _take_message(self) -> bool:
        with self._acting() as call:
            waiting = mail.undecided(call, self._member.task, self._taken)
            message = next((each for each in waiting if each.row["decision"] == "pending"), None)
            query = message and suggestions.read(call, self._member, message)
        if message is None:
            return False
        if query:
            self._propose(message.seq, query)
        self._taken = message.seq
        return True

    def _propose(self, seq: int, query: peers.Suggest) -> None:
        refusal: tuple[states.Reason, str] = "other", "The file has that text already."
        proposal = None
        try:
            proposal = self._ask(query)
        except NoDaemon:
            raise
        except OverLimit:
            refusal = "backpressure", "The ward has no room for it."
        except (Refused, BadInput):  # in words of our own, which give nothing of the ward away
            refusal = "policy-denied", "That file takes no suggestions."
        except WardError:
            refusal = "other", "The ward could not keep it. Send it again later."
        with self._acting() as call:
            if proposal:
                suggestions.hold(call, self._member, Message.at(call, seq), proposal)
            else:
                suggestions.refuse(call, Message.at(call, seq), *refusal)

    def _trace_sent(self) -> None:
        """What the familiar suggests to a ward goes in its own ward's ledger too."""
        db, familiar = self._coordinator.db, self._member.familiar
        rows = db.rows(
            "SELECT e.cursor, e.type, e.detail, m.id, m.digest, t.name, "
            "m.intent = 'suggest' AND e.target IN (SELECT task FROM wards) AS is_wanted "
            "FROM events e JOIN messages m ON m.seq = e.message "
            "JOIN tasks t ON t.incarnation = e.target "
            "WHERE e.sender = ? AND e.cursor > ? ORDER BY e.cursor LIMIT ?",
            *(familiar.incarnation_id, self._mark("events"), 5 * _AT_ONCE),
        )
        for row in rows:
            state = row["is_wanted"] and suggestions.stage(row["type"], row["detail"])
            if state:
                said = {"message": row["id"], "target": row["name"], "envelope": row["digest"]}
                self._ask(peers.Trace(**said, state=state))
            elif row is not rows[-1]:
                continue
            with self._acting() as call:
                if state and state not in ("sent", "deferred"):
                    told = f"Your suggestion {row['id']} to {row['name']} has ended as: {state}."
                    self._tell(call, "notify", told)
                self._set_mark("events", row["cursor"])
