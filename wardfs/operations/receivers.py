"""Listing, changing and testing receivers. `Alerts` learns of each from the ledger."""

from wardfs.errors import BadInput, OverLimit
from wardfs.messages import alerts, replies, timestamp
from wardfs.operations.call import Call, Done
from wardfs.store.files import alert_files


def list_receivers(call: Call, query: alerts.Receivers) -> Done:
    known, memory = alert_files.receivers(call.record.state), alert_files.memory(call.record.state)
    return Done([shown(name, each, memory.outboxes.get(name)) for name, each in known.items()])


def shown(
    name: str, receiver: alert_files.Receiver, box: alert_files.Outbox | None = None
) -> alerts.Receiver:
    """All of a receiver but its URL."""
    box = box or alert_files.Outbox()
    return alerts.Receiver(
        name=name,
        service=receiver.service,
        added=timestamp(receiver.added),
        tried=timestamp(box.tried) if box.tried else None,
        failure=box.failure,
        queued=len(box.notices),
        test=box.test,
        test_failure=box.test_failure,
        digest_at=receiver.digest.at if receiver.digest else None,
        digest_text=bool(receiver.digest and receiver.digest.text),
    )


def add(call: Call, command: alerts.AddReceiver) -> Done:
    known, name = alert_files.receivers(call.record.state), command.name
    if name in known and known[name].url == command.url:  # so that `--all` can be run again
        return _change(call, "added", name, known)
    if twin := next((k for k, each in known.items() if k == name or each.url == command.url), None):
        raise BadInput(
            f"The receiver {twin} already has that {'name' if twin == name else 'URL'}. "
            f"To replace it, first run `wardfs alerts remove {twin}`."
        )
    if len(known) >= alerts.MOST_RECEIVERS:
        raise OverLimit(f"A ward may have {alerts.MOST_RECEIVERS} receivers. Remove one first.")
    now = call.store.clock()
    known[name] = alert_files.Receiver(service=command.service, url=command.url, added=now)
    return _change(call, "added", name, known)


def remove(call: Call, command: alerts.RemoveReceiver) -> Done:
    known = _with(call, command.name)
    del known[command.name]
    return _change(call, "removed", command.name, known)


def set_digest(call: Call, command: alerts.SetDigest) -> Done:
    known, wish = _with(call, command.name), None
    if command.at:
        wish = alert_files.Subscription(at=command.at, text=command.text, made=call.store.clock())
    names = [command.name] if command.name else list(known)
    known |= {name: known[name].model_copy(update={"digest": wish}) for name in names}
    return _change(call, "changed", ", ".join(names), known)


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
