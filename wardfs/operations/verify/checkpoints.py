"""Checkpoints: notes of the ledger's length, kept elsewhere, that show if its end is cut off."""

from wardfs import signing
from wardfs.errors import BadInput, Refused, StoreBroken
from wardfs.messages import timestamp
from wardfs.messages.history import Checkpoint, TakeCheckpoint
from wardfs.operations.call import Call, Done
from wardfs.store.store import Store
from wardfs.text import visible

_PURPOSE = b"checkpoint"


def take(call: Call, query: TakeCheckpoint) -> Done:
    store, replaces = call.store, query.replaces
    if replaces and (problem := fault(store, replaces)):
        raise Refused(
            f"The old checkpoint is kept, since {problem}. "
            "If you know why, as after going back to a backup, name a new file."
        )
    seq = store.ledger.head()
    if not (store.ledger.vouched(seq) and (digest := store.ledger.hash_of(seq))):
        raise StoreBroken("The ledger's last event is damaged. Run `wardfs verify`.")
    unsigned = Checkpoint(
        format="wardfs-checkpoint-1",
        ward=store.id,
        seq=seq,
        hash=digest.hex(),
        time=timestamp(store.clock()),
        key=store.key.public_line,
        signature=b"",
    )
    signature = store.key.sign(_PURPOSE, _said(unsigned))
    return Done(unsigned.model_copy(update={"signature": signature}))


def fault(store: Store, checkpoint: Checkpoint) -> str | None:
    """What the ledger has lost since. A fault of the checkpoint's own is bad input."""
    if not _is_whole(checkpoint):
        raise BadInput("The checkpoint is damaged: its signature does not fit. Use another copy.")
    if checkpoint.ward != store.id:
        raise BadInput(
            f"That checkpoint is of another ward, {visible(checkpoint.ward)}, and this one is "
            f"{store.id}. If this folder was not protected anew since, its store was replaced."
        )
    head, then = store.ledger.head(), f"the checkpoint of {checkpoint.time}"
    if checkpoint.key != store.key.public_line:
        return f"the ledger was replaced: it is signed by another key than {then}"
    if head < checkpoint.seq:
        return f"the ledger was cut off: it ends at event {head}, and {then} has {checkpoint.seq}"
    if (store.ledger.hash_of(checkpoint.seq) or b"").hex() != checkpoint.hash:
        return f"the ledger was cut off or rewritten: event {checkpoint.seq} is not that of {then}"
    return None


def _said(checkpoint: Checkpoint) -> bytes:
    said = f"{checkpoint.ward} {checkpoint.seq} {checkpoint.hash} {checkpoint.time}"
    return said.encode(errors="backslashreplace")


def _is_whole(checkpoint: Checkpoint) -> bool:
    """Does its signature fit its own key? The store's may be the one that was replaced."""
    try:
        key = signing.parse_public_line(checkpoint.key)
    except BadInput:
        return False
    framed = b"wardfs:" + _PURPOSE + b":v1 " + _said(checkpoint)
    return signing.is_signed(key, checkpoint.signature, framed)
