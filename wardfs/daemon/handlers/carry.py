"""The daemon's part of `backup` and `export`. The long copying is the client's."""

import logging
from dataclasses import replace

from wardfs.daemon.handlers.call import Call, Done, Handlers, Steps, progress
from wardfs.errors import WardError
from wardfs.gate.change import Change
from wardfs.gate.rules.decide import entry_for
from wardfs.messages import carry, replies
from wardfs.operations.exporting import Departure

log = logging.getLogger(__name__)


def _backup(call: Call, command: carry.Backup) -> Done:
    store, reason = call.gate.store, f"to {command.file}"
    entry = entry_for(Change((), call.writer), command.op, call.gate.channel, "permitted", reason)
    try:
        store.ledger.append(replace(entry, channel=None))
        store.settle()
    except WardError as error:  # a full disk is the very time to copy the ward off it
        log.error("The backup could not be recorded: %s", error)
        return Done(replies.Outcome(warnings=[f"The backup is not in the ledger. {error}"]))
    return Done(replies.Outcome())


def _export(call: Call, command: carry.Export) -> Steps:
    gate, departure = call.gate, Departure(call.gate, call.writer)
    yield from progress(gate.inspector.sweep(deep=True), len(gate.store.catalog))
    yield from progress(departure.judge_all(), len(gate.store.catalog))
    return Done(departure.cargo(command.file))


HANDLERS: Handlers = {carry.Backup: _backup, carry.Export: _export}
