"""A bench whose owner really signs, and whose requests are served as the daemon serves them."""

import json
import secrets
import sqlite3
from contextlib import closing

import zstandard
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.gate.benches import DEFAULT_POLICY, Bench
from tests.wards import SAMPLE
from wardfs import signing
from wardfs.client.connection import sealed
from wardfs.daemon.socket.dispatch import Dispatcher
from wardfs.gate.change import Writer
from wardfs.home import Phase, Record
from wardfs.messages import history, keys, line, requests
from wardfs.operations.review import approving
from wardfs.store.events.ledger import Ledger

DAY = 86400
SECRET = "sk-Zq81vLx04TnB7wEe"
UNLOCK = "DROP TRIGGER events_are_not_edited; DROP TRIGGER events_are_not_removed;"


def finish(steps):
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return json.loads(line(end.value.result))


def holds(state, text):
    """Is it in any byte of the state folder, or in any row once that is unpacked?"""
    wanted = text.encode()
    with closing(sqlite3.connect(state / "store.db")) as db:
        rows = db.execute("SELECT data FROM contents WHERE packed").fetchall()
    if any(wanted in zstandard.decompress(data) for (data,) in rows):
        return True
    # Not store.db-shm, which holds no pages: closing it would drop this process's locks.
    files = (file for file in state.rglob("*") if file.is_file() and file.name != "store.db-shm")
    return any(wanted in file.read_bytes() for file in files)


class Desk(Bench):
    def __init__(self, folder, files=SAMPLE, policy=DEFAULT_POLICY):
        super().__init__(folder, files, policy)
        self.key = self.trust()
        self.wait(1)

    def trust(self):
        key = Ed25519PrivateKey.generate()
        self.ask(keys.AddKey(public_key=signing.public_line(key.public_key())))
        return key

    def start(self, request):
        record = Record(self.folder, self.store.id, self.folder / "mount", Phase.PROTECTED)
        nonce = secrets.token_hex(16)
        envelope = sealed(request, self.store.id, nonce, self.key)
        return Dispatcher(self.store, self.gate, record, mounted=False).serve(
            envelope, nonce, Writer()
        )

    def ask(self, request):
        return finish(self.start(request))

    def put(self, path, text):
        return self.ask(requests.Put(path=path, data=text.encode()))

    def approve(self, which, always=False):
        number = approving.find(self.store, which).id
        digest = self.store.proposals.digest(number)
        return self.ask(requests.Approve(id=number, digest=digest, always=always))

    def reject(self, which):
        return self.ask(requests.Reject(id=approving.find(self.store, which).id))

    def mend(self, path):
        return self.ask(requests.Repair(path=path))

    def moment(self):
        """A time with no commit near it."""
        self.wait(1)
        now = self.store.clock()
        self.wait(1)
        return now

    def restore(self, **asked):
        return self.ask(history.Restore(**asked))

    def prune(self, path=None, first=None, last=None, **asked):
        versions = first and (first, last or first)
        return self.ask(history.Prune(path=path, versions=versions, **asked))

    def problems(self, checkpoint=None):
        return self.ask(history.Verify(checkpoint=checkpoint))["problems"]

    def old(self, path, number):
        return self.store.history.read(path, self.store.history.version(path, number)).decode()

    def files(self):
        return {each.path: (self.text(each.path), each.mode) for each in self.store.catalog}

    def plant(self, entry):
        """Appends an event just as it is, as someone who has the ledger's key too."""
        store = self.store
        return Ledger(store.db, store.key, store.id, store.clock).append(entry)

    def forge(self, script):
        """As someone who can write store.db."""
        self.store.settle()
        self.store.db.script(script)
        self.restart()
