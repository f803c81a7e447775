"""Times as people type them, in their own zone."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle.model.periods import find_period, parse_boundary, read_period
from memcastle.model.times import to_micros
from support.home import fails

BERLIN = ZoneInfo("Europe/Berlin")
HOUR = 3_600_000_000


def at(text):
    return to_micros(datetime.fromisoformat(text).replace(tzinfo=BERLIN))


NOW = at("2026-10-28 15:30")  # A Wednesday. The clocks went back on the Sunday before.
PERIODS = {
    ("2026-01-01", "2027-01-01"): ["2026", "this year"],
    ("2026-09-01", "2026-10-01"): ["2026-09", "09/2026", "Sept 2026", "september", "last month", "a month ago"],
    ("2025-12-01", "2026-01-01"): ["December", "last dec"],
    ("2025-10-01", "2025-11-01"): ["last october"],
    ("2026-04-05", "2026-04-06"): ["2026/4/5", "20260405", "5 April 2026", "April 5th, 2026", "the 5th of april"],
    ("2026-09-30", "2026-10-01"): ["30/09/2026", "9/30/2026", "30.9.2026", "30-Sep-2026", "Wed, 30 Sep 2026"],
    ("2026-10-28", "2026-10-29"): [" Today ", "wednesday"],
    ("2026-10-27", "2026-10-28"): ["YESTERDAY", "tue", "1 day ago"],
    ("2026-10-25", "2026-10-26"): ["3 days ago", "three days ago", "last sunday"],
    ("2026-10-21", "2026-10-22"): ["last wednesday"],
    ("2026-10-19", "2026-10-26"): ["last  week", "a week ago"],
    ("2026-10-21 15:30", "2026-10-28 15:30"): ["7d", "1W", "7 days", "the past week", "last 7 days"],
    ("2026-10-24 16:30", "2026-10-28 15:30"): ["96h"],
    ("2026-10-27 14:05", "2026-10-27 14:06"): ["yesterday 14:05", "yesterday at 14:05", "2026-10-27T14:05"],
    ("2026-09-30 14:00", "2026-09-30 14:00:01"): ["2026-09-30T12:00:00Z", "2026-09-30 08:00:00-04:00"],
}


@pytest.mark.parametrize("span", PERIODS, ids=" to ".join)
def test_a_phrase_names_its_whole_period(span):
    for phrase in PERIODS[span]:
        assert read_period(phrase, NOW, BERLIN) == (at(span[0]), at(span[1])), phrase


def test_a_day_on_which_the_clocks_change_is_one_day():
    hours = [(end - start) / HOUR for start, end in (read_period(day, NOW, BERLIN) for day in ("29 mar", "25 oct"))]
    assert hours == [23, 25]


def test_a_boundary_is_the_start_of_the_period_or_the_day_so_long_ago():
    assert parse_boundary("last week", "since", NOW, BERLIN) == at("2026-10-19")
    assert parse_boundary("1 year ago", "since", NOW, BERLIN) == at("2025-10-28")
    assert parse_boundary("1mo", "since", at("2026-03-31"), BERLIN) == at("2026-02-28")
    assert parse_boundary(datetime(2026, 7, 1), "since", NOW, BERLIN) == at("2026-07-01")


@pytest.mark.parametrize(
    ("phrase", "cause"),
    [
        ("03/04/2026", "day-first or month-first"),
        ("03/04/26", "no year of four digits"),
        ("6m", "minutes .6min. or months"),
        ("2026-02-30", "not in the calendar"),
        ("999999y", "not in the calendar"),
        ("yesterday 25:00", "not in the calendar"),
        ("soon", "not a date"),
        ("", "not a date"),
        ("april fools", "not a date"),
    ],
)
def test_a_bad_time_names_the_cause(phrase, cause):
    assert read_period(phrase, NOW, BERLIN) is None
    with fails("input::invalid", f"since: .*{cause}"):
        parse_boundary(phrase, "since", NOW, BERLIN)


@pytest.mark.parametrize(
    ("question", "phrase", "start", "end"),
    [
        ("what did we do last week?", "last week", "2026-10-19", "2026-10-26"),
        ("In April 2026, why did it fail", "In April 2026", "2026-04-01", "2026-05-01"),
        ("we may have moved in May.", "in May", "2026-05-01", "2026-06-01"),
        ("the crash (April 5th, 2026) again", "April 5th, 2026", "2026-04-05", "2026-04-06"),
        ("the 2026-09-30 outage", "the 2026-09-30", "2026-09-30", "2026-10-01"),
        ("a timer of 3 days, 3 days ago", "3 days ago", "2026-10-25", "2026-10-26"),
        ("changes since monday", "since monday", "2026-10-26", "2026-10-28 15:30"),
        ("plans before 2025", "before 2025", "1970-01-01 01:00", "2025-01-01"),
    ],
)
def test_a_time_is_found_within_a_question(question, phrase, start, end):
    found = find_period(question, NOW, BERLIN)
    assert question[found.start : found.end] == phrase
    assert found.period == (at(start), at(end))


def test_words_that_only_look_like_times_are_passed_over():
    questions = ["it may fail", "who sat there", "port 2024", "fails after 30 seconds", "in 2 days", "from now on"]
    for question in [*questions, "keys in 4096 bits", 'the "last week" label', "version 1.2", "issue 42", ""]:
        assert find_period(question, NOW, BERLIN) is None, question


WORDS = "last this past ago a of at may 0 1 31 0000 9999 2026 d week mon - / : 12:00 z ٣ ²".split()


@given(
    st.lists(st.sampled_from([*WORDS, " "]), max_size=6), st.sampled_from(["", " "]), st.sampled_from([None, BERLIN])
)
def test_any_phrase_is_a_period_or_none(words, gap, zone):
    period = read_period(gap.join(words), NOW, zone)
    assert period is None or period.start <= period.end
    found = find_period(gap.join(words), NOW, zone)
    assert found is None or found.period.start <= found.period.end
