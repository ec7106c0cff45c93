"""A replay gives what `load` gives, and its work does not grow with the file."""

from contextlib import closing
from functools import partial

import pytest
from blake3 import blake3
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.operations.desks import Desk
from tests.wards import note
from wardfs.gate.change import Writer
from wardfs.messages import history
from wardfs.operations.history import copies
from wardfs.steps import at_once
from wardfs.store.database import Database
from wardfs.store.texts import replay as replays
from wardfs.store.texts.contents import Base, Contents
from wardfs.store.texts.replay import Replay

edits = st.tuples(
    st.integers(0, 30), st.integers(0, 900), st.integers(0, 60), st.binary(max_size=300)
)


@pytest.fixture
def db(tmp_path):
    with closing(Database(tmp_path / "store.db", create=True)) as made, made.transaction():
        yield made


def test_any_text_of_a_tree_is_reached_from_any_other(db, monkeypatch):
    for name, value in {"_BLOCK": 64, "_MOST_UNDONE": 4, "_LARGEST_UNDONE": 40}.items():
        monkeypatch.setattr(replays, name, value)
    contents = Contents(db)

    @settings(derandomize=True, database=None, deadline=None, max_examples=60)
    @given(st.lists(edits, max_size=20), st.lists(st.integers(0, 30), max_size=30))
    def check(changes, order):
        texts = [Base(contents.add(b"ab" * 300), b"ab" * 300)]
        for back, start, length, inserted in changes:
            base = texts[-1 - back % len(texts)]
            text = base.data[:start] + inserted + base.data[start + length :]
            texts.append(Base(contents.add(text, base), text))
        replay, old = Replay(contents), b""
        for content, new in texts + [texts[each % len(texts)] for each in order]:
            head, tail = at_once(replay.seek(content))
            assert (replay.text, replay.digest()) == (new, blake3(new).digest())
            assert (old[:head], old[len(old) - tail :]) == (new[:head], new[len(new) - tail :])
            assert head + tail <= min(len(old), len(new))
            old = new

    check()


@pytest.mark.parametrize(
    "damage", ["head = 999", "head = -3", "tail = 999", "tail = -3", "base = id", "base = 0"]
)
def test_a_damaged_row_is_read_just_as_load_reads_it(db, damage):
    contents = Contents(db)
    rows = [contents.add(b"0123456789")]
    for size in (10, 12):
        rows.append(contents.append(rows[-1], size, b"ab"))
    db.rows(f"UPDATE contents SET {damage} WHERE id = ?", rows[1])
    replay = Replay(contents)
    for row in (*rows, *reversed(rows), 77):
        at_once(replay.seek(row))
        assert replay.text == contents.load(row)


class Meter:
    """Counts the bytes that are hashed or compared, and the rows that are read."""

    def __init__(self, monkeypatch):
        self.bytes = self.rows = 0
        rows, ends, meter = Database.rows, copies.shared_ends, self

        class Hasher:
            def __init__(self, inner=None):
                self._inner = inner or blake3()
                self.digest = self._inner.digest

            def copy(self):
                return Hasher(self._inner.copy())

            def update(self, data):
                meter.bytes += len(data)
                self._inner.update(data)
                return self

        def counted_rows(db, *query):
            self.rows += len(found := rows(db, *query))
            return found

        def counted_ends(old, new):
            self.bytes += len(old) + len(new)
            return ends(old, new)

        monkeypatch.setattr(replays, "blake3", Hasher)
        monkeypatch.setattr(replays, "_BLOCK", 256)
        monkeypatch.setattr(Database, "rows", counted_rows)
        monkeypatch.setattr(copies, "shared_ends", counted_ends)

    def of(self, work):
        self.bytes = self.rows = 0
        work()
        return self.bytes, self.rows


def test_four_times_the_history_is_four_times_the_work(tmp_path, monkeypatch):
    meter, work = Meter(monkeypatch), []
    for appends in (60, 240):
        desk = Desk(tmp_path / str(appends), {"MEMORY.md": note("first", 3)})
        with closing(desk.store):
            for number in range(appends):
                desk.append("MEMORY.md", note(f"n{number}x", 2))
                if number % 10 == 9:
                    cut = desk.text("MEMORY.md")[:-40] + f"held{number}\n"
                    assert desk.save("MEMORY.md", cut, Writer()) == "held"
                    desk.reject("MEMORY.md")
            asked = (
                history.Verify(),
                history.PlanPrune(path="MEMORY.md", versions=(2, 2)),
                history.Log(path="MEMORY.md", limit=100, grep="held"),
            )
            work.append([n for each in asked for n in meter.of(lambda: desk.ask(each))])  # noqa: B023
            assert len(desk.ask(asked[2])) == appends // 10
    assert max(large / small for small, large in zip(*work, strict=True)) < 5


def test_the_last_deletion_of_a_long_burst_reads_no_more_than_an_early_one(make_bench, monkeypatch):
    bench = make_bench({f"memory/old/{number}.md": note("old", 2) for number in range(60)})
    meter, rm = Meter(monkeypatch), Writer(chain=("rm[1]",))
    delete = [partial(bench.delete, f"memory/old/{number}.md", rm) for number in range(60)]
    rows = [meter.of(each)[1] for each in delete]
    assert (rows[-1], [each.files for each in bench.pending()]) == (rows[5], [60])
