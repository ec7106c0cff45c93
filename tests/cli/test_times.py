from datetime import datetime

import pytest

from wardfs.cli import times
from wardfs.errors import BadInput

NOW = int(datetime.fromisoformat("2026-11-10T12:00:00+01:00").timestamp()) * 10**9

pytestmark = pytest.mark.usefixtures("in_berlin")


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("now", "2026-11-10 12:00:00 +0100"),
        ("2h ago", "2026-11-10 10:00:00 +0100"),
        ("  2 Hours  AGO ", "2026-11-10 10:00:00 +0100"),
        ("1h30m", "2026-11-10 10:30:00 +0100"),
        ("1.5 days ago", "2026-11-09 00:00:00 +0100"),
        ("an hour ago", "2026-11-10 11:00:00 +0100"),
        ("last week", "2026-11-03 12:00:00 +0100"),
        ("9:15", "2026-11-10 09:15:00 +0100"),
        ("yesterday at 3pm", "2026-11-09 15:00:00 +0100"),
        ("Yesterday 12:30 AM", "2026-11-09 00:30:00 +0100"),
        ("2026-07-01 14:30", "2026-07-01 14:30:00 +0200"),
        ("2026-07-01T14:30:05.250Z", "2026-07-01 16:30:05 +0200"),
        ("2026-07-01 14:30 UTC", "2026-07-01 16:30:00 +0200"),
        ("2026-07-01T14:30-05:00", "2026-07-01 21:30:00 +0200"),
        ("2026-10-25 02:30:00 +0100", "2026-10-25 02:30:00 +0100"),
        ("March 4th, 2026, 8:00", "2026-03-04 08:00:00 +0100"),
    ],
)
def test_a_time_is_read_as_it_was_meant(given, meant):
    assert {times.shown(end) for end in times.read(given, NOW)} == {meant}


@pytest.mark.parametrize(
    "given",
    ["2026-10-25", "2026/10/25", "20261025", "25/10/2026", "10/25/2026", "25.10.2026", "25 oct"],
)
def test_a_date_is_its_whole_day_though_that_has_25_hours(given):
    ends = ["2026-10-25 00:00:00 +0200", "2026-10-25 23:59:59 +0100"]
    assert [times.shown(end) for end in times.read(given, NOW)] == ends


def test_today_ends_now_and_yesterday_at_midnight():
    assert times.read("today", NOW).last == NOW
    assert times.shown(times.read("yesterday", NOW).last) == "2026-11-09 23:59:59 +0100"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("03/04/2026", "two ways. Write 2026-03-04 or 2026-04-03"),
        ("03/04/2026 10:00", "two ways"),
        ("03/04/05", "several ways"),
        (
            "2026-10-25 02:30",
            r"twice.*'2026-10-25 02:30:00 \+0200' or '2026-10-25 02:30:00 \+0100'",
        ),
        ("2026-03-29 02:30", "clocks went forward"),
        ("13:00", "in the future"),
        ("2027-01-01", "in the future"),
        *(
            (junk, "not a time")
            for junk in (
                *("", "5", "2026", "soon", "2026-02-30", "25:00", "13pm", "-2h", "2 fortnights"),
                *("10:00 CST", "99999999999999 years ago", "9999-12-31", "1" * 10**5, "\udcff"),
            )
        ),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_time_that_is_not_certain_is_refused_with_the_cause(given, cause):
    with pytest.raises(BadInput, match=cause):
        times.read(given, NOW)


def test_an_exact_time_reads_back_as_just_before_its_moment():
    for moment in (NOW - 10**9, NOW - 123_456_789):
        assert 0 < moment - times.read(times.exact(moment), NOW).last <= 1000
