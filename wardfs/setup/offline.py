"""Serves one request with no daemon, by the same code and the same checks."""

import json
import os
import secrets
from contextlib import closing

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs.client.connection import OnProgress, sealed
from wardfs.daemon.socket.dispatch import Dispatcher
from wardfs.gate.change import Writer
from wardfs.gate.gate import Gate
from wardfs.home import Record
from wardfs.messages import Message, line
from wardfs.steps import Stepper
from wardfs.store.store import Store


def exchange(
    record: Record, request: Message, key: Ed25519PrivateKey | None, on_progress: OnProgress | None
) -> object:
    caller = Writer(uid=os.getuid(), gid=os.getgid(), chain=(f"wardfs[{os.getpid()}]",))
    nonce = secrets.token_hex(16)
    with record.locked(), closing(Store(record.state)) as store:
        dispatcher = Dispatcher(store, Gate(store), record, mounted=False)
        stepper = Stepper(dispatcher.serve(sealed(request, record.id, nonce, key), nonce, caller))
        for progress in stepper:
            if on_progress:
                on_progress(*progress)
        return json.loads(line(stepper.result.result))
