"""Stopping the daemon, and the checks before a folder is given back."""

import logging
import os

from wardfs.errors import Refused, WardError
from wardfs.gate.integrity import strands
from wardfs.messages import replies, requests
from wardfs.operations.call import Call, Done, Steps, progress
from wardfs.store.failures import Unsaved

log = logging.getLogger(__name__)


def unprotect(call: Call, command: requests.Unprotect) -> Steps:
    """Stop, if the vault holds only committed bytes: it is about to become the folder."""
    store = call.store
    yield from progress(call.gate.inspector.sweep(deep=True), len(store.catalog))
    store.settle()
    for path in sorted({*dict(store.tensions.items()), *store.mirror.behind}):
        surface, trouble = store.catalog.get(path), store.tensions.get(path)
        if surface is None or strands.vault_fault(store, surface):
            cause = trouble.message if trouble else f"the vault has no room for {path!r}"
            raise Refused(
                f"The folder was not given back: {cause}.\n"
                "Mend that first. `wardfs status` says how."
            )
    return stop(call, command)


def restart(call: Call, command: requests.Restart) -> Done:
    """Put the order on the record, which is where the daemon hears of it."""
    call.store.ledger.append(call.writer.entry(command.op, "permitted"))
    return Done(replies.Outcome())


def stop(call: Call, command: requests.Unmount | requests.Unprotect) -> Done:
    try:
        call.store.ledger.append(call.writer.entry(command.op, "permitted"))
    except Unsaved as error:
        raise Refused(
            f"The ward stays mounted. {error} To give the history up, run `kill {os.getpid()}`."
        ) from error
    except WardError as error:  # a full disk must not lock anyone in
        log.error("The %s could not be recorded: %s", command.op, error)
    return Done(replies.Outcome(), stops=True)
