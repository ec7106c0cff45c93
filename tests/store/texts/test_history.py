import sqlite3
from contextlib import closing
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.store import stores
from tests.wards import SAMPLE, note
from wardfs.store.database import Database
from wardfs.store.permit import Append, Remove, Write
from wardfs.store.texts.contents import Base, Contents

splices = st.tuples(st.integers(0, 900), st.integers(0, 40), st.binary(max_size=300))


def test_every_text_comes_back_whatever_it_was_stored_against(tmp_path):
    with closing(Database(tmp_path / "store.db", create=True)) as db, db.transaction():
        contents = Contents(db)

        @settings(derandomize=True, database=None, deadline=None, max_examples=60)
        @given(st.lists(splices, max_size=20))
        def check(edits):
            text = b"ab" * 300
            stored = [Base(contents.add(text), text)]
            for start, length, inserted in edits:
                text = text[:start] + inserted + text[start + length :]
                stored.append(Base(contents.add(text, stored[-1]), text))
            for number, expected in stored:
                assert contents.load(number) == expected

        check()


def test_versions_count_on_through_a_deletion_and_each_can_be_read(gate):
    stores.commit(gate, Append("MEMORY.md", b"more"))
    stores.commit(gate, Remove("MEMORY.md"))
    stores.commit(gate, Write("MEMORY.md", b"anew"))
    history, first = gate.store.history, SAMPLE["MEMORY.md"].encode()
    texts = [history.read("MEMORY.md", history.version("MEMORY.md", n)) for n in (1, 2, 3)]
    assert texts == [first, first + b"more", b"anew"]


def test_an_append_or_a_small_edit_stores_the_change_and_not_the_file(gate):
    text = note("big", 5000).encode()
    stores.commit(gate, Write("MEMORY.md", text))
    stored = "SELECT sum(length(data)) FROM contents"
    before = gate.store.db.value(stored)
    stores.commit(gate, Append("MEMORY.md", b"x" * 200))
    assert gate.store.db.value(stored) == before + 200
    stores.commit(gate, Write("MEMORY.md", text.replace(b"big2500a", b"big2500!") + b"x" * 200))
    assert gate.store.db.value(stored) == before + 201


def frame_that_claims(size):
    return b"\x28\xb5\x2f\xfd\xe0" + size.to_bytes(8, "little") + b"\x01\0\0"


@pytest.mark.parametrize(
    ("packed", "data"),
    [(0, b"\0"), (1, frame_that_claims(2**60)), (1, frame_that_claims(2**63 - 1))],
    ids=["a byte", "more than memory", "more than bytes hold"],
)
def test_verify_finds_a_damaged_old_version(folder, packed, data):
    with stores.opened(folder) as gate:
        old = gate.store.catalog.get("SOUL.md").content
        stores.commit(gate, Write("SOUL.md", b"other"))
        gate.store.settle()
    with closing(sqlite3.connect(folder / "store.db")) as db, db:
        db.execute("UPDATE contents SET packed = ?, data = ? WHERE id = ?", (packed, data, old))
    with stores.opened(folder) as gate:
        assert stores.problems(gate) == ["version 1 of SOUL.md is damaged in the store"]


def test_a_shortage_of_memory_is_not_taken_for_damage(folder, monkeypatch):
    with stores.opened(folder) as gate:
        contents = gate.store.contents
        content = contents.add(bytes(1 << 25))  # no text is packed tighter
        assert contents.load(content) == bytes(1 << 25)
        monkeypatch.setattr(contents, "_unpacker", Mock(**{"decompress.side_effect": MemoryError}))
        with pytest.raises(MemoryError):
            contents.load(content)
