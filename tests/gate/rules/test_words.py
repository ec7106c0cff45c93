"""Loss is counted in words, so the layout of a text is free to change."""

import json
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wardfs.gate.rules import words

TEXT = "Ida prefers tea.\nShe takes the early train.\n"


def loss(old, new):
    return tuple(words.loss(old.encode(), new.encode()))


@pytest.mark.parametrize(
    "other",
    [
        "Ida prefers\ntea. She takes\nthe early train.",
        "She takes the early train.\nIda prefers tea.\n",
        TEXT.replace("\n", "\r\n"),
        "\ufeff" + TEXT,
        TEXT.replace(" ", "\t\u00a0\u3000"),
    ],
    ids=["reflowed", "reordered", "CRLF", "BOM", "other spaces"],
)
def test_layout_loses_nothing_in_either_direction(other):
    assert loss(TEXT, other) == loss(other, TEXT) == (0, 0)


def test_a_word_weighs_its_characters_not_its_bytes():
    assert loss("a naïve café owner", "a owner") == (2, 9)


def test_each_copy_of_a_word_counts():
    assert loss("no no no yes", "no yes") == (2, 4)


def test_a_word_that_is_changed_is_lost_whole():
    assert loss("pay 100 now", "pay 1000 now") == (1, 3)


@pytest.mark.parametrize("cut", range(1, 12))
def test_adding_at_the_end_loses_nothing_even_inside_a_word_or_a_character(cut):
    whole = "naïve 記憶".encode()
    assert words.loss(whole[:cut], whole) == (0, 0)


@pytest.mark.parametrize(
    "text", ["今天天气很好。", "きょうはカレー", "오늘은날씨좋다", "𠀀𠀁𠀂𠀃𠀄𠀅𠀆"]
)
def test_cjk_is_counted_by_character(text):
    assert words.amount(text.encode()) == (7, 7)
    assert loss(text, f"{text[:3]}\n新{text[3:]}") == (0, 0)
    assert loss(text, text[:3] + text[4:]) == (1, 1)


def test_a_latin_word_ends_where_cjk_begins():
    assert loss("用Python写", "用 Python 写") == (0, 0)
    assert loss("用Python写", "用写") == (1, 6)


def test_bytes_that_are_not_utf8_are_words_too():
    assert words.loss(b"caf\xe9 \xff\xfe", b"\xff\xfe caf\xe8") == (1, 4)


def test_json_with_no_spaces_is_not_one_great_word():
    facts = {f"fact{n}": f"value{n}" for n in range(30)}

    def packed(data):
        return json.dumps(data, separators=(",", ":"))

    assert loss(packed(facts), packed({**facts, "more": "text"})) == (0, 0)
    assert loss(packed(facts), packed({**facts, "fact7": "other"})) == (1, 6)
    assert loss(packed(facts), packed(dict.fromkeys(facts, "")))[0] == 30


def test_a_text_of_several_megabytes_is_counted_exactly():
    old = " ".join(f"w{n:07}" for n in range(300_000))
    assert loss(old, "\n".join(old.split()[1:-1])) == (2, 16)


texts = st.text("ab \n\té", max_size=12)


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(texts, texts, texts, texts)
def test_skipping_the_shared_ends_never_changes_the_count(head, before, after, tail):
    old, new = head + before + tail, head + after + tail
    plain = Counter() if new.startswith(old) else Counter(old.split()) - Counter(new.split())
    assert words.lost(old.encode(), new.encode()) == plain


@pytest.mark.parametrize("seed", range(20))
def test_edits_far_apart_are_counted_exactly_and_the_rest_is_not_read(seed, monkeypatch):
    chance = random.Random(seed)
    old = "".join(f"- fact {n} is {chance.randrange(99)}\n" for n in range(8000)).encode()
    new = bytearray(old)
    for place in (len(old) - 9, *sorted(chance.sample(range(len(old) - 99), 4), reverse=True), 0):
        new[place : place + chance.randrange(40)] = chance.choice([b"", b"x", b"\n- fact 7 is "])
    counted, count = [], words._count
    monkeypatch.setattr(words, "_count", lambda *a: counted.append(a[2] - a[1]) or count(*a))
    assert words.lost(old, new) == Counter(old.decode().split()) - Counter(new.decode().split())
    assert sum(counted) < len(old) // 4
