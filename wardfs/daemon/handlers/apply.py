"""The daemon's part of `apply`. The copy, the command and the diff are the client's."""

from dataclasses import replace

from wardfs.daemon.handlers.call import Call, Handlers, Steps, changed, progress
from wardfs.messages import apply
from wardfs.operations.applying import Application


def _apply(call: Call, command: apply.Apply) -> Steps:
    parcel = call.record.state / command.box / apply.PARCEL
    application = Application(call.gate, parcel, command.digest)
    yield from progress(application.check(), len(application.steps))
    # The request has only the plan's hash, and `verify` needs the plan to check each file.
    proof = {**(call.writer.authorization or {}), "plan": application.plan}
    writer = replace(call.writer, authorization=proof)
    return changed(call.gate, application.commit(writer, command.command))


HANDLERS: Handlers = {apply.Apply: _apply}
