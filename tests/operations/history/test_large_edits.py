"""How edits of a large text are stored and pruned."""

import random

from wardfs.messages import history


def test_a_large_edit_at_both_ends_stores_little_and_outlasts_a_prune(desk):
    """Its rows stand on each other, and only the last is a version's."""
    middle = random.Random(0).randbytes(1 << 18).hex("\n", 32)
    texts = [f"{first}\n{middle}\n{last}\n" for first, last in ("ab", ("cc", ""), "de", "fg")]
    desk.save("memory/long.md", texts[0])
    before = desk.store.contents.added
    assert [desk.edit("memory/long.md", text) for text in texts[1:]] == ["landed"] * 3
    assert desk.store.contents.added - before < 1000
    assert desk.store.history.shrunk().keys() == {"memory/long.md"}
    desk.ask(history.Prune(path="memory/long.md", versions=(2, 2)))
    read = [desk.store.history.text("memory/long.md", number) for number in (1, 3, 4)]
    assert read == [texts[index].encode() for index in (0, 2, 3)]
    assert not desk.store.db.row("SELECT 1 FROM contents WHERE data = ?", b"cc\n")
