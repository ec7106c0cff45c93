"""Listing, adding, removing and testing receivers. `Alerts` learns of each from the ledger."""

from wardfs.daemon.alerts import files
from wardfs.daemon.handlers.call import Call, Done, Handlers
from wardfs.errors import BadInput, OverLimit
from wardfs.messages import alerts, replies, timestamp
from wardfs.operations.keys import setting

_MOST = 10


def _list(call: Call, query: alerts.Receivers) -> Done:
    boxes = files.memory(call.record.state).outboxes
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
            for name, each in files.receivers(call.record.state).items()
            for box in [boxes.get(name) or files.Outbox()]
        ]
    )


def _add(call: Call, command: alerts.AddReceiver) -> Done:
    known, name = files.receivers(call.record.state), command.name
    if twin := next((k for k, each in known.items() if k == name or each.url == command.url), None):
        raise BadInput(
            f"The receiver {twin} already has that {'name' if twin == name else 'URL'}. "
            f"To replace it, first run `wardfs alerts remove {twin}`."
        )
    if len(known) >= _MOST:
        raise OverLimit(f"A ward may have {_MOST} receivers. Remove one first.")
    now = call.gate.store.clock()
    known[name] = files.Receiver(service=command.service, url=command.url, added=now)
    return _change(call, "added", name, known)


def _remove(call: Call, command: alerts.RemoveReceiver) -> Done:
    known = _with(call, command.name)
    del known[command.name]
    return _change(call, "removed", command.name, known)


def _test(call: Call, command: alerts.TryReceivers) -> Done:
    known = _with(call, command.name)
    entry = setting(call.writer, "alerts", "tested", command.name or ", ".join(known))
    return Done(call.gate.store.ledger.append(entry))


def _with(call: Call, name: str | None) -> dict[str, files.Receiver]:
    if not (known := files.receivers(call.record.state)):
        raise BadInput("This ward has no receiver. Add one with `wardfs alerts add NAME`.")
    if name and name not in known:
        raise BadInput(f"No receiver is called {name}. This ward has: {', '.join(known)}.")
    return known


def _change(call: Call, decision: str, name: str, known: dict[str, files.Receiver]) -> Done:
    store = call.gate.store
    with store.db.transaction():
        store.ledger.append(setting(call.writer, "alerts", decision, name))
        files.save_receivers(call.record.state, known)
    return Done(replies.Outcome())


HANDLERS: Handlers = {
    alerts.Receivers: _list,
    alerts.AddReceiver: _add,
    alerts.RemoveReceiver: _remove,
    alerts.TryReceivers: _test,
}
