"""The daemon's part of a move: it puts the principal's order on the record, and stops."""

from wardfs.messages import replies
from wardfs.messages.relocation import Relocate
from wardfs.operations.call import Call, Done


def relocate(call: Call, command: Relocate) -> Done:
    was = str(call.record.directory)
    entry = call.writer.entry(command.op, "permitted", f"to {command.file}", was=was)
    call.store.ledger.append(entry)
    return Done(replies.Outcome(), stops=True)
