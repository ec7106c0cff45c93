"""The daemon's part of `apply`. The copy, the command and the diff are the client's."""

from wardfs.daemon.handlers.call import Call, Handlers, Steps, changed, progress
from wardfs.gate.applying import Application
from wardfs.messages import apply


def _apply(call: Call, command: apply.Apply) -> Steps:
    parcel = call.record.state / command.box / apply.PARCEL
    application = Application(call.gate, parcel, command.digest)
    yield from progress(application.check(), len(application.steps))
    return changed(call.gate, application.commit(call.writer, command.command))


HANDLERS: Handlers = {apply.Apply: _apply}
