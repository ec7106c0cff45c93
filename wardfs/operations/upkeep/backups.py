"""The daemon's part of backups on a schedule: the signed terms, and noticing when one fails.

The terms name a key that may seal backups, so the timer needs no key of the principal's. They stand
in the ledger, and so in each backup, where `recover` finds them.
"""

import base64
import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wardfs import signing
from wardfs.errors import BadInput, WardError
from wardfs.messages import Message, replies, timestamp, upkeep
from wardfs.messages.upkeep import Run, Schedule
from wardfs.operations.call import Call, Done
from wardfs.operations.verify.signatures import signed_request
from wardfs.store.events.ledger import Entry
from wardfs.store.store import Store
from wardfs.text import visible

EVENT = "upkeep"

_NOTE = "backups"  # its row in `meta`
_HOUR = 3600 * 10**9
_LONGEST_RESULT = 1 << 16
_NOT_RUN = (
    "no backup has ended since {}, though one is due every {}. Its timer or cron job does not run, "
    "or the backup hangs or is killed."
)


class _Note(Message):
    seq: int = 0  # the event with the terms
    since: int = 0  # when they were signed, or the last run ended
    made: int | None = None
    trouble: str | None = None
    heard: Run | None = None
    tell_at: int | None = None  # when to raise an alert, once a run is late


class Terms(NamedTuple):
    schedule: Schedule
    signer: str | None  # the fingerprint of the principal's key, unless that has been removed


def terms(store: Store) -> Terms | None:
    """The schedule in force. Its signature is checked here, since `recover` rests on it."""
    event = store.ledger.vouched(seq) if (seq := _read(store).seq) else None
    asked = event and signed_request(store, event)
    with suppress(ValueError, KeyError, TypeError):
        if event and asked and (wanted := upkeep.ScheduleBackups.model_validate(asked).schedule):
            proof = event["detail"]["authorization"]
            key = store.principals.trusted().get(proof["key"])
            signature, said = base64.b64decode(proof["signature"]), proof["statement"].encode()
            is_signed = isinstance(key, Ed25519PublicKey) and signing.is_signed(
                key, signature, said
            )
            return Terms(wanted, proof["key"] if is_signed else None)
    return None


def schedule(call: Call, command: upkeep.ScheduleBackups) -> Done:
    store, wanted = call.store, command.schedule
    if wanted:
        signing.parse_public_line(wanted.public_key)
    elif terms(store) is None:
        raise BadInput("This ward has no backups on a schedule, so there are none to end.")
    reason = f"every {wanted.period} to {wanted.folder}, keeping {wanted.keep}" if wanted else None
    entry = call.writer.entry("backup", "scheduled" if wanted else "unscheduled", reason)
    with store.db.transaction():
        seq = store.ledger.append(entry)
        heard = _last_run(call.record.state)
        _write(store, _Note(seq=seq if wanted else 0, since=store.clock(), heard=heard))
    return Done(replies.Outcome())


def forget(store: Store) -> None:
    """End the schedule of a recovered ward, which has neither the timer nor its key."""
    _write(store, _Note())


def check(call: Call, _: upkeep.CheckBackups) -> Done:
    store = call.store
    with suppress(WardError):  # a full disk is the very time to copy the ward off it
        _take_in(store, call.record.state)
    found, note = terms(store), _read(store)
    answer = upkeep.Backups(
        schedule=found.schedule if found else None,
        is_authorized=bool(found and found.signer),
        last=timestamp(note.made) if note.made else None,
        trouble=note.trouble,
    )
    return Done(answer)


def warnings(store: Store) -> list[str]:
    trouble = _read(store).trouble
    return [f"Scheduled backups: {visible(trouble)}"] if trouble else []


def due(store: Store) -> int | None:
    """When `look` next has something to do, unless a run ends first."""
    if (found := terms(store)) is None:
        return None
    note = _read(store)
    return note.tell_at or note.since + (found.schedule.hours + 1) * _HOUR


def look(store: Store, state: Path) -> None:
    """Tell of a run that is late, and then daily. It gets an hour more, as after a suspend."""
    _take_in(store, state)
    found, note, now = terms(store), _read(store), store.clock()
    if found is None or now < (due(store) or 0):
        return
    if note.tell_at is None:
        _write(store, note.model_copy(update={"tell_at": now + _HOUR}))
        return
    trouble = _NOT_RUN.format(timestamp(note.since), found.schedule.period)
    note = note.model_copy(update={"tell_at": now + 24 * _HOUR, "trouble": trouble})
    _record(store, note, Entry(EVENT, decision="failed", reason=trouble))


def _take_in(store: Store, state: Path) -> None:
    """Put the last run on the record, once. Damage that the run before had too is no news."""
    note, run = _read(store), _last_run(state)
    if run is None or run == note.heard:
        return
    now = store.clock()
    is_news = run.trouble and (not run.file or run.trouble != note.trouble)
    entry = (
        Entry(EVENT, decision="failed", reason=run.trouble)
        if is_news
        else Entry(EVENT, reason=f"backed up to {run.file}")
    )
    made = min(run.time, now) if run.file else note.made
    _record(store, _Note(seq=note.seq, since=now, made=made, trouble=run.trouble, heard=run), entry)


def _record(store: Store, note: _Note, entry: Entry) -> None:
    try:
        with store.db.transaction():
            _write(store, note)
            store.ledger.append(entry)
    except WardError:
        store.ledger.tell(entry)  # the alert must go out, though the disk is full
        raise


def _last_run(state: Path) -> Run | None:
    with suppress(OSError, ValueError), (state / upkeep.RESULT).open("rb") as source:
        return Run.model_validate(json.loads(source.read(_LONGEST_RESULT)))
    return None


def _read(store: Store) -> _Note:
    with suppress(ValueError):
        return _Note.model_validate(json.loads(store.recall(_NOTE)))
    return _Note()


def _write(store: Store, note: _Note) -> None:
    store.remember(_NOTE, json.dumps(note.model_dump()))
