import weakref

from tests.store import stores
from wardfs.store.texts import bodies


def test_only_the_small_texts_last_used_stay_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(bodies, "_MOST_CACHED", 3)
    notes = {f"memory/{n}.md": f"note {n}\n" for n in range(8)}
    with stores.opened(stores.make(tmp_path, notes)) as gate:
        store = gate.store
        loaded = {each.path: weakref.ref(store.bodies.of(each)) for each in store.catalog}
        assert [path for path, body in loaded.items() if body()] == list(loaded)[-3:]
        assert stores.committed(gate)["memory/0.md"] == b"note 0\n"
