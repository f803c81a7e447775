"""Read the ways in which people name a time, such as `2026-09`, `7d`, `last week` or `5 April 2026`.

Days begin at midnight in the user's time zone, and weeks on Monday. Everything here is reckoned on the wall clock, and
turned into an instant last, so that a day on which the clocks change is still one day.
"""

import re
from datetime import datetime, timedelta, tzinfo
from itertools import islice
from typing import NamedTuple

from memcastle.model.deferred import pattern
from memcastle.model.errors import invalid
from memcastle.model.text import shorten
from memcastle.model.times import Micros, read_instant, to_datetime, to_micros

_LONGEST_PHRASE = 80
_MOST_WORDS_IN_A_PHRASE = 6
_MOST_WORDS_SEARCHED = 64
_MONTH_NAMES = "january february march april may june july august september october november december".split()
_WEEKDAY_NAMES = "monday tuesday wednesday thursday friday saturday sunday".split()
_NUMBER_NAMES = "one two three four five six seven eight nine ten eleven twelve".split()
_UNIT_SPELLINGS = {
    "second": "s sec secs seconds",
    "minute": "min mins minutes",
    "hour": "h hr hrs hours",
    "day": "d days",
    "week": "w wk wks weeks",
    "month": "mo mos months",
    "year": "y yr yrs years",
}

# A month or a weekday may be cut short, down to three letters.
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in range(3, 10)}
_WEEKDAYS = {name[:length]: number for number, name in enumerate(_WEEKDAY_NAMES) for length in range(3, 10)}
_NUMBERS = {"a": 1, "an": 1} | {name: number for number, name in enumerate(_NUMBER_NAMES, 1)}
_UNITS = {word: unit for unit, others in _UNIT_SPELLINGS.items() for word in (unit, *others.split())}
_CLOCK_UNITS = ("second", "minute", "hour")
_DAYS_BACK = {"today": 0, "this morning": 0, "yesterday": 1, "last night": 1, "day before yesterday": 2}

_AMOUNT = pattern(r"(?:(?:last|past) )?(?:(?P<digits>\d{1,6}) ?|(?P<word>[a-z]+) )(?P<unit>[a-z]+)(?P<ago> ago)?")
_CLOCK_AT_END = pattern(r"(?P<day>.+?)(?:t|,? | at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?")
_ZONE_AT_END = pattern(r":\d\d(?:\.\d+)? ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)$")
_YEAR_FIRST = pattern(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = pattern(r"(?:(\d\d?)[-/.])?(\d\d?)[-/.](\d{4})")
_WITHOUT_A_WHOLE_YEAR = pattern(r"\d\d?[-/.]\d\d?(?:[-/.]\d\d)?")
_DAY_NUMBER = pattern(r"(\d\d?)(?:st|nd|rd|th)?")
_WORD_OR_QUOTATION = pattern(r'"[^"]*"|[^\s"(?!;)]*[^\s"(?!;),.:]')
_PREPOSITIONS = ("in", "on", "during", "from", "around", "since", "after", "before", "until")
_RELATIVE_WORDS = {"today", "yesterday", "this", "last", "past", "ago"}
_YEAR_AND_MONTH = pattern(r"\d{4}[-/]\d\d|\d[-/]\d{4}")
_BARE_AMOUNT = pattern(r"(?:\d+ ?|[a-z]+ )(?P<unit>[a-z]+)")
_HOW_TO_WRITE = "Write a date such as 2026-09, 2026-09-30 or `5 April 2026`, or 7d, 2w, yesterday or `last week`."


class Period(NamedTuple):
    """A span of time that includes `start`, and ends before `end`."""

    start: Micros
    end: Micros


class TimePhrase(NamedTuple):
    """A time that a question names."""

    period: Period
    start: int
    end: int
    """`question[start:end]` is the phrase, with its preposition."""


class _Span(NamedTuple):
    """A period on the wall clock. A time without a zone is this computer's local time."""

    start: datetime
    end: datetime
    boundary: datetime | None = None
    """Where "since" and "before" cut, if not at the start: `2 months ago` is a month, but they mean one day in it."""


class _Unclear(ValueError):
    """A phrase can be read in several ways. The message completes a sentence about it."""


def read_period(text: str, now: Micros, zone: tzinfo | None = None) -> Period | None:
    """Return the whole period that a phrase names, or `None` if it names none or is ambiguous.

    `april 2026` is that month, `last week` the calendar week before this one, and `7d` the seven days up to `now`.
    `zone` is this computer's by default. Words such as `may` and `sat` count as times, whatever a sentence meant.
    """
    try:
        span = _read(text, to_datetime(now), zone)
        return Period(_micros(span.start), _micros(span.end)) if span else None
    except (ValueError, OverflowError, OSError):
        return None


def find_period(question: str, now: Micros, zone: tzinfo | None = None) -> TimePhrase | None:
    """Return the first time that a question names, such as `last week` or `in April 2026`, if it names one.

    `since` and `after` reach up to `now`, and `before` and `until` back to 1970. What could be something else counts
    only after a preposition: `may`, `sat`, `2048`. Lengths of time, text in double quotes and the future never count.
    """
    if not _may_name_a_time(question):
        return None
    words = list(islice(_WORD_OR_QUOTATION.finditer(question), _MOST_WORDS_SEARCHED))
    for first, word in enumerate(words):
        before = words[first - 1] if first else None
        preposition = before if before and before[0].lower() in _PREPOSITIONS else None
        for last_word in reversed(words[first : first + _MOST_WORDS_IN_A_PHRASE]):
            phrase = question[word.start() : last_word.end()].lower()
            period = read_period(phrase, now, zone)
            if period is None or not 0 <= period.start <= now:
                continue
            if not _is_meant_as_a_time(phrase, has_preposition=preposition is not None):
                continue
            if preposition is None:
                return TimePhrase(period, word.start(), last_word.end())
            return TimePhrase(_reach(preposition[0].lower(), period, now), preposition.start(), last_word.end())
    return None


def _may_name_a_time(question: str) -> bool:
    """Return whether a question has a digit or a word that every time needs. Most have none, and need no patterns."""
    words = re.findall(r"[a-z]+|\d", question.lower())
    return any(word.isdigit() or word in _RELATIVE_WORDS or word in _MONTHS or word in _WEEKDAYS for word in words)


def _is_meant_as_a_time(phrase: str, *, has_preposition: bool) -> bool:
    """Return whether a phrase that can be read as a time is likely to be one in a sentence."""
    words = phrase.replace(",", " ").split()
    if _RELATIVE_WORDS.intersection(words):
        return not (words[-1] in _UNITS and _UNITS[words[-1]] == "second")  # "At the last second".
    amount = _BARE_AMOUNT.fullmatch(phrase.removeprefix("the "))
    if words[-1] == "now" or (amount and amount["unit"] in _UNITS):
        return False
    has_month_name = any(word in _MONTHS for word in words)
    has_number = any(word[0].isdigit() for word in words)
    return has_preposition or (has_month_name and has_number) or _YEAR_AND_MONTH.search(phrase) is not None


def _reach(preposition: str, period: Period, now: Micros) -> Period:
    """Return the time that a period covers with a preposition before it."""
    if preposition == "since":
        return Period(period.start, now)
    if preposition == "after":
        return Period(min(period.end, now), now)
    if preposition == "before":
        return Period(0, period.start)
    if preposition == "until":
        return Period(0, period.end)
    return period


def parse_boundary(given: str | datetime, what: str, now: Micros, zone: tzinfo | None = None) -> Micros:
    """Return the instant that "since" or "before" a time stands for, or raise an error that names `what` and the cause.

    For a period, that is its start. A `datetime` without a zone is in the user's.
    """
    try:
        if isinstance(given, datetime):
            return _micros(given if given.tzinfo else given.replace(tzinfo=zone))
        span = _read(given, to_datetime(now), zone)
        if span:
            return _micros(span.boundary or span.start)
        cause = "is not a date"
    except _Unclear as error:
        cause = str(error)
    except (ValueError, OverflowError, OSError):
        cause = "is not in the calendar"
    raise invalid(f"{what}: {shorten(str(given), _LONGEST_PHRASE)!r} {cause}", _HOW_TO_WRITE)


def _micros(moment: datetime) -> Micros:
    return to_micros(moment if moment.tzinfo else moment.astimezone())


def _read(text: str, now: datetime, zone: tzinfo | None) -> _Span | None:
    """Return what a phrase names. Raise `ValueError` if it has the form of a time, but is none or is unclear."""
    phrase = " ".join(text.lower().split()).removeprefix("the ")
    if len(phrase) > _LONGEST_PHRASE:
        return None
    if _ZONE_AT_END.search(phrase):
        instant = read_instant(phrase)
        return None if instant is None else _one("second", to_datetime(instant))
    wall_clock = now.astimezone(zone).replace(tzinfo=zone)
    if phrase == "now":
        return _one("second", now)
    with_clock = _CLOCK_AT_END.fullmatch(phrase)
    if with_clock:
        return _at_clock(with_clock, wall_clock)
    return _in_calendar(phrase, wall_clock) or _by_amount(phrase, now, wall_clock)


def _at_clock(match: re.Match[str], wall_clock: datetime) -> _Span | None:
    """Return the minute or the second of a day that is followed by a time, such as `yesterday 14:30`."""
    day = _in_calendar(match["day"].removesuffix(" at"), wall_clock)
    if day is None or day.end != _shift(day.start, 1, "day"):
        return None
    moment = day.start.replace(hour=int(match["hour"]), minute=int(match["minute"]), second=int(match["second"] or 0))
    return _one("second" if match["second"] else "minute", moment)


def _in_calendar(phrase: str, wall_clock: datetime) -> _Span | None:
    """Return the day, week, month or year that a phrase names."""
    today = _start_of("day", wall_clock)
    return _near_today(phrase, today) or _in_digits(phrase, today) or _with_month_name(phrase, today)


def _near_today(phrase: str, today: datetime) -> _Span | None:
    """Read `yesterday`, `monday`, `last friday`, `this month` or `last week`."""
    if phrase in _DAYS_BACK:
        return _one("day", today - timedelta(days=_DAYS_BACK[phrase]))
    which, _, name = phrase.rpartition(" ")
    if name in _WEEKDAYS and which in ("", "this", "last"):
        days_back = (today.weekday() - _WEEKDAYS[name]) % 7
        if which == "last" and days_back == 0:
            days_back = 7
        return _one("day", today - timedelta(days=days_back))
    if name in ("week", "month", "year") and which in ("this", "last"):
        start = _start_of(name, today)
        return _one(name, _shift(start, -1, name) if which == "last" else start)
    return None


def _in_digits(phrase: str, today: datetime) -> _Span | None:
    """Read `2026`, `2026-09`, `2026-09-30`, `09/2026`, or a date with the year last that has only one meaning."""
    year_first = _YEAR_FIRST.fullmatch(phrase)
    if year_first:
        return _dated(today, *(int(part) for part in year_first.groups() if part))
    if _WITHOUT_A_WHOLE_YEAR.fullmatch(phrase):
        raise _Unclear("has no year of four digits, so the order of its parts is unclear")
    year_last = _YEAR_LAST.fullmatch(phrase)
    if not year_last:
        return None
    *numbers, year = (int(part) for part in year_last.groups() if part)
    if len(set(numbers)) == 2 and max(numbers) <= len(_MONTH_NAMES):
        raise _Unclear("could be day-first or month-first")
    return _dated(today, year, *sorted(numbers))  # The smaller is the month.


def _with_month_name(phrase: str, today: datetime) -> _Span | None:
    """Read `april`, `last april`, `april 2026`, `5 april` or `april 5th, 2026`. Without a year, it is the latest."""
    words = [word for word in re.split(r"[ ,./-]+", phrase.removeprefix("last ")) if word not in ("", "of")]
    if words and words[0] in _WEEKDAYS:
        words = words[1:]
    months = [_MONTHS[word] for word in words if word in _MONTHS]
    years = [int(word) for word in words if re.fullmatch(r"\d{4}", word)]
    days = [int(match[1]) for match in map(_DAY_NUMBER.fullmatch, words) if match]
    if len(months) != 1 or len(years) > 1 or len(days) > 1 or len(words) != 1 + len(years) + len(days):
        return None
    if years:
        return _dated(today, *years, *months, *days)
    named = (*months, *days)
    current = (today.month, today.day)[: len(named)]
    is_this_year = named < current if phrase.startswith("last ") else named <= current
    return _dated(today, today.year if is_this_year else today.year - 1, *named)


def _by_amount(phrase: str, now: datetime, wall_clock: datetime) -> _Span | None:
    """Read `7d`, `past week` or `last 3 days`, which end now, or `3 days ago`, which is that one day."""
    match = _AMOUNT.fullmatch(phrase)
    if not match:
        return None
    if match["digits"] and match["unit"] == "m":
        raise _Unclear(f"could be minutes ({match['digits']}min) or months ({match['digits']}mo)")
    if match["digits"]:
        number: int | None = int(match["digits"])
    else:
        number = 1 if match["word"] in ("past", "last") else _NUMBERS.get(match["word"])
    unit = _UNITS.get(match["unit"])
    if number is None or unit is None:
        return None
    then = _shift(now if unit in _CLOCK_UNITS else wall_clock, -number, unit)
    if not match["ago"]:
        return _Span(then, now)
    if unit in _CLOCK_UNITS:
        return _one(unit, then)
    return _one(unit, _start_of(unit, then))._replace(boundary=_start_of("day", then))


def _dated(today: datetime, year: int, month: int | None = None, day: int | None = None) -> _Span:
    """Return a year, a month or a day, in the zone of `today`."""
    if month is None:
        return _one("year", today.replace(year, 1, 1))
    if day is None:
        return _one("month", today.replace(year, month, 1))
    return _one("day", today.replace(year, month, day))


def _one(unit: str, start: datetime) -> _Span:
    return _Span(start, _shift(start, 1, unit))


def _start_of(unit: str, moment: datetime) -> datetime:
    """Return the start of the day, week, month or year that a moment is in."""
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if unit == "week":
        return midnight - timedelta(days=midnight.weekday())
    if unit == "month":
        return midnight.replace(day=1)
    if unit == "year":
        return midnight.replace(month=1, day=1)
    return midnight


def _shift(moment: datetime, number: int, unit: str) -> datetime:
    """Return a moment so many units later. A month that lacks the day gives its last."""
    if unit not in ("month", "year"):
        return moment + timedelta(**{f"{unit}s": number})
    months = number * 12 if unit == "year" else number
    year, month_index = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    first = moment.replace(year, month_index + 1, 1)
    import calendar  # Every search loads this module, and few count months.

    _, days_in_month = calendar.monthrange(first.year, first.month)
    return first.replace(day=min(moment.day, days_in_month))
