from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coven_threads import Malformed, Time, rfc3339
from coven_threads.approval import Duration, path_from_json
from tests.coven_threads.samples import patient

zones = st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))


@patient
@given(st.datetimes(timezones=zones))
def test_times_as_text_agree_with_datetime(moment):
    time = rfc3339.read(moment.isoformat())
    assert (
        time.ns == (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1) * 1000
    )
    assert datetime.fromisoformat(rfc3339.write(time)).isoformat() == moment.isoformat()


@pytest.mark.parametrize(
    ("given_as", "written"),
    [
        ("0000-02-29t00:00:00.100z", "0000-02-29T00:00:00.1Z"),
        ("2026-07-15 12:00:10.0000000019-00:30", "2026-07-15T12:00:10.000000001-00:30"),
        ("2017-01-01T00:59:60+01:00", "2017-01-01T00:59:59.999999999+01:00"),
    ],
)
def test_each_spelling_of_a_time_is_written_one_way(given_as, written):
    assert rfc3339.write(rfc3339.read(given_as)) == written


@pytest.mark.parametrize(
    "text",
    [
        "2026-02-29T00:00:00Z",
        "2026-13-01T00:00:00Z",
        "2026-01-01T24:00:00Z",
        "2026-01-01T12:00:60Z",
        "2026-01-01T00:00:00",
        "2026-01-01T00:00:00+24:00",
    ],
)
def test_a_time_that_no_clock_shows_is_refused(text):
    with pytest.raises(Malformed):
        rfc3339.read(text)


def test_a_deadline_cannot_pass_the_year_9999():
    with pytest.raises(ValueError, match="outside the years"):
        Duration(2**62).after(Time(0))


@pytest.mark.parametrize(
    "duration",
    [
        {"secs": 2**63, "nanos": 0},
        {"secs": 2**63 - 1, "nanos": 10**9},
        {"secs": -1, "nanos": 0},
        {"secs": 1, "nanos": 0, "days": 1},
    ],
)
def test_a_bad_duration_is_refused(duration):
    veto = {"duration": duration, "min_visible": {"secs": 0, "nanos": 0}}
    with pytest.raises(Malformed, match=r"^veto: duration: "):
        path_from_json({"kind": "auto_regression", "veto": veto})
