"""A capped store under the `hermes` preset, saved as Hermes saves it."""

import pytest

from tests.gate.benches import HOUR
from wardfs.policy import preset

STORE, CAP = "memories/MEMORY.md", 2200
HERMES = preset("hermes", "k").decode()


def fact(number):
    return " ".join(f"fact{number}{letter}" for letter in "abcdefghijklmn")


def text(numbers):
    return "\n§\n".join(map(fact, numbers))


def rotate(bench, count):
    """Add facts, each after removing the oldest that leave it no room. Returns those not stored."""
    kept, lost = [], []
    for number in range(count):
        while len(text([*kept, number])) > CAP and bench.edit(STORE, text(kept[1:])) == "landed":
            del kept[0]
        fits = len(text([*kept, number])) <= CAP
        (kept if fits and bench.edit(STORE, text([*kept, number])) == "landed" else lost).append(
            number
        )
        bench.wait(HOUR // 4)
    return lost


@pytest.fixture
def full(make_bench):
    return make_bench({STORE: text(range(18))}, HERMES)


def test_it_rotates_for_days_with_no_decision(make_bench):
    bench = make_bench({STORE: ""}, HERMES)
    assert (rotate(bench, 200), bench.pending()) == ([], [])
    assert bench.text(STORE).endswith(fact(199))


def test_without_the_key_it_jams(make_bench):
    assert rotate(make_bench({STORE: ""}, HERMES.replace("rotate = true", "")), 40)


@pytest.mark.parametrize("left", [[], [17], range(9), range(100, 118)], ids=str)
def test_a_wipe_is_held_even_if_it_leaves_the_file_no_smaller(full, left):
    assert full.edit(STORE, text(left)) == "held"


def test_a_blind_save_and_a_deletion_are_held(full):
    assert full.save(STORE, text(range(1, 19))) == full.delete(STORE) == "held"


def test_it_cannot_be_drained_an_entry_at_a_time(full):
    outcomes = [full.edit(STORE, text(range(first, 18))) for first in range(1, 9)]
    assert outcomes == ["landed"] * 7 + ["held"]
    assert "of its largest size in the last 24 hours" in full.told()
    assert full.edit(STORE, text(range(7, 20))) == full.edit(STORE, text(range(8, 20))) == "landed"
