"""The way back from a lost key. Its only authority is being able to open the store."""

import os
from collections.abc import Callable
from contextlib import closing

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wardfs import signing
from wardfs.gate.change import Writer
from wardfs.home import Record
from wardfs.operations import keys
from wardfs.store.store import Store


def recover(
    record: Record, new_key: Callable[[], tuple[Ed25519PublicKey, str]]
) -> tuple[str, list[str]]:
    """Trust only a new key. Gives its fingerprint, and those dropped. A daemon's lock bars this."""
    by = Writer(keys.RECOVERER, os.getuid(), chain=(f"wardfs[{os.getpid()}]",))
    with record.locked(), closing(Store(record.state)) as store:
        key, comment = new_key()  # no sooner: it may make a key file
        return signing.fingerprint(key), keys.recover(store, by, key, comment)
