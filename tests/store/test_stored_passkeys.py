"""A stored ward with a passkey and deferred requests opens whole. It is never regenerated."""

import json
import lzma
import sqlite3
from contextlib import closing

import pytest

from tests.operations.desks import finish
from tests.store.test_formats import FORMATS, key
from tests.wards import populate
from wardfs.daemon.socket.dispatch import Dispatcher
from wardfs.errors import Refused
from wardfs.gate.change import Writer
from wardfs.gate.gate import Gate
from wardfs.home import Record
from wardfs.messages import history, line
from wardfs.store.store import Store


def test_its_signatures_verify_and_its_used_ids_stay_used(tmp_path):
    stored = json.loads(lzma.decompress((FORMATS / "2.passkey.json.xz").read_bytes()))
    populate(tmp_path, {"ward.json": json.dumps(stored["ward.json"]), "ledger.key": key(1)})
    populate(tmp_path / "vault", stored["vault"])
    with closing(sqlite3.connect(tmp_path / "store.db")) as db:
        db.executescript(stored["store.sql"])
    with closing(Store(tmp_path)) as store:
        dispatcher = Dispatcher(store, Gate(store), Record.read(tmp_path), mounted=False)

        def serve(envelope):
            return finish(dispatcher.serve(line(envelope), "0" * 32, Writer()))

        assert store.principals.cockpit() == "https://cockpit.example"
        assert (
            store.history.read("MEMORY.md", store.history.version("MEMORY.md", 1))
            == b"by passkey\n"
        )
        assert serve({"request": history.Verify().model_dump_json()})["problems"] == []
        with pytest.raises(Refused, match="works only once"):
            serve(stored["delivered"])
