import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coven_threads import Malformed, Time, tension_from_json, thread_from_json, to_json
from coven_threads.records import request_from_json
from tests.coven_threads import samples
from tests.coven_threads.samples import FRAYED, patient, thread

anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@patient
@given(samples.threads)
def test_a_thread_survives_the_trip_through_json_text(one):
    assert thread_from_json(json.loads(json.dumps(to_json(one)))) == one
    assert tension_from_json(to_json(one.tension)) == one.tension


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list) and key not in ("value", "entry_hash", "contract_hash"):
            yield from places(child)


@patient
@given(st.data(), anything)
def test_a_damaged_thread_is_either_malformed_or_a_real_thread(data, junk):
    encoded = to_json(thread(tension=FRAYED))
    slots = list(places(encoded))
    node, key = slots[data.draw(st.integers(0, len(slots) - 1))]
    node[key] = junk
    try:
        decoded = thread_from_json(encoded)
    except Malformed:
        return
    assert thread_from_json(to_json(decoded)) == decoded


@pytest.mark.parametrize("value", [[256], [-1], [True], [1.0], "00", None])
def test_a_bad_byte_is_refused_and_its_place_is_named(value):
    encoded = to_json(thread())
    encoded["strands"][0]["ContentHash"]["value"] = value
    with pytest.raises(Malformed, match=r"^strands: 0: ContentHash: value: "):
        thread_from_json(encoded)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("id", "0-" * 4 + "0" * 28),
        ("id", "{" + "0" * 32 + "}"),
        ("id", "0" * 32 + "\n"),
        ("id", "\u0660" * 32),
        ("surface", "\udc80"),
        ("holds_under", ["mutation"]),
        ("created_at", [1900, 366, 0, 0, 0, 0, 0, 0, 0]),
        ("created_at", [2000, 1, 24, 0, 0, 0, 0, 0, 0]),
        ("created_at", [2000, 1, 0, 0, 0, 10**9, 0, 0, 0]),
        ("created_at", [2000, 1, 0, 0, 0, 0, 0, 60, 0]),
        ("created_at", [2000, True, 0, 0, 0, 0, 0, 0, 0]),
        ("created_at", [-10_000, 1, 0, 0, 0, 0, 0, 0, 0]),
        ("tension", {"Snapped": ["Forced", "SignatureInvalid", [2000, 1, 0, 0, 0, 0, 0, 0, 0]]}),
    ],
)
def test_a_bad_field_is_refused(key, value):
    with pytest.raises(Malformed, match=f"^{key}: "):
        thread_from_json(to_json(thread()) | {key: value})


@pytest.mark.parametrize("key", to_json(thread()))
def test_every_key_of_a_thread_is_required(key):
    encoded = to_json(thread())
    del encoded[key]
    with pytest.raises(Malformed, match=f"{key} is missing"):
        thread_from_json(encoded)


def test_unknown_keys_are_dropped():
    assert thread_from_json(to_json(thread()) | {"note": 1}) == thread()


def test_a_commitment_must_be_32_bytes():
    context = {"candidate_commitment": [0] * 31, "facts": None}
    request = {"surface": "", "writer": "", "channel": "Forced", "identity_context": context}
    with pytest.raises(Malformed, match="32 bytes"):
        request_from_json(request)


def test_a_foreign_value_has_no_encoding():
    with pytest.raises(TypeError, match="set has no JSON form"):
        to_json({1})


@patient
@given(st.datetimes(timezones=st.just(UTC)))
def test_the_calendar_agrees_with_datetime(moment):
    ns = (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1) * 1000
    clock = [moment.hour, moment.minute, moment.second, moment.microsecond * 1000]
    assert to_json(Time.from_ns(ns)) == [moment.year, moment.timetuple().tm_yday, *clock, 0, 0, 0]


def test_each_year_starts_a_nanosecond_after_the_last_one_ends():
    for year in range(-9998, 10_000):
        start = Time.from_parts([year, 1, 0, 0, 0, 0, 0, 0, 0])
        last = year - 1
        days = 365 + (last % 4 == 0 and (last % 100 != 0 or last % 400 == 0))
        assert start.parts()[:2] == (year, 1)
        assert Time.from_ns(start.ns - 1).parts()[:6] == (last, days, 23, 59, 59, 10**9 - 1)


def test_a_time_that_could_not_be_read_back_cannot_be_made():
    with pytest.raises(ValueError, match="outside the years"):
        Time.from_ns(10**21)
