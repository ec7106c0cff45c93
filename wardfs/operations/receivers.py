"""Listing, adding, removing and testing receivers. `Alerts` learns of each from the ledger."""

from wardfs.errors import BadInput, OverLimit
from wardfs.messages import alerts, replies, timestamp
from wardfs.operations.call import Call, Done
from wardfs.store.files import alert_files

_MOST = 10


def list_receivers(call: Call, query: alerts.Receivers) -> Done:
    boxes = alert_files.memory(call.record.state).outboxes
    return Done(
        [
            alerts.Receiver(
                name=name,
                service=each.service,
                added=timestamp(each.added),
                tried=timestamp(box.tried) if box.tried else None,
                failure=box.failure,
                queued=len(box.notices),
                test=box.test,
                test_failure=box.test_failure,
            )
            for name, each in alert_files.receivers(call.record.state).items()
            for box in [boxes.get(name) or alert_files.Outbox()]
        ]
    )


def add(call: Call, command: alerts.AddReceiver) -> Done:
    known, name = alert_files.receivers(call.record.state), command.name
    if twin := next((k for k, each in known.items() if k == name or each.url == command.url), None):
        raise BadInput(
            f"The receiver {twin} already has that {'name' if twin == name else 'URL'}. "
            f"To replace it, first run `wardfs alerts remove {twin}`."
        )
    if len(known) >= _MOST:
        raise OverLimit(f"A ward may have {_MOST} receivers. Remove one first.")
    now = call.store.clock()
    known[name] = alert_files.Receiver(service=command.service, url=command.url, added=now)
    return _change(call, "added", name, known)


def remove(call: Call, command: alerts.RemoveReceiver) -> Done:
    known = _with(call, command.name)
    del known[command.name]
    return _change(call, "removed", command.name, known)


def test(call: Call, command: alerts.TryReceivers) -> Done:
    known = _with(call, command.name)
    entry = call.writer.entry("alerts", "tested", command.name or ", ".join(known))
    return Done(call.store.ledger.append(entry))


def _with(call: Call, name: str | None) -> dict[str, alert_files.Receiver]:
    if not (known := alert_files.receivers(call.record.state)):
        raise BadInput("This ward has no receiver. Add one with `wardfs alerts add NAME`.")
    if name and name not in known:
        raise BadInput(f"No receiver is called {name}. This ward has: {', '.join(known)}.")
    return known


def _change(call: Call, decision: str, name: str, known: dict[str, alert_files.Receiver]) -> Done:
    store = call.store
    with store.db.transaction():
        store.ledger.append(call.writer.entry("alerts", decision, name))
        alert_files.save_receivers(call.record.state, known)
    return Done(replies.Outcome())
