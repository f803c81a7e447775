"""Lay out activity over time as bars: one for each day if the palace is young, or else for each week."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from memcastle.model.summary import DayActivity

BARS = 52
DAYS_SHOWN = BARS * 7

_LEAST_HEIGHT = 0.05
_BARS_BETWEEN_LABELS = 4


@dataclass(frozen=True)
class Bar:
    """One day or week."""

    start: date
    end: date
    """The day after its last."""
    count: int
    height: float
    """From 0 to 1."""
    label: str
    """What stands under it, if anything."""


@dataclass(frozen=True)
class Chart:
    """The bars, oldest first."""

    unit: str
    """`day` or `week`."""
    bars: list[Bar]


def chart_of(days: Sequence[DayActivity]) -> Chart | None:
    """Return the chart that ends with the last of the days, which are in order, or `None` if there are none."""
    if not days:
        return None
    last = days[-1].day
    is_daily = (last - days[0].day).days < BARS
    step = timedelta(days=1 if is_daily else 7)

    def start_of(day: date) -> date:
        return day if is_daily else day - timedelta(days=day.weekday())

    counts: Counter[date] = Counter()
    for activity in days:
        counts[start_of(activity.day)] += activity.count
    starts = [start_of(last) - step * back for back in reversed(range(BARS))]
    most = max(counts[start] for start in starts)
    bars = []
    for place, start in enumerate(starts):
        has_room = place <= BARS - _BARS_BETWEEN_LABELS + 1
        label = _label(start, is_daily=is_daily) if has_room else ""
        bars.append(Bar(start, start + step, counts[start], _height(counts[start], most), label))
    return Chart("day" if is_daily else "week", bars)


def _height(count: int, most: int) -> float:
    """Return a bar's height. It grows as the square root, so that one large import does not flatten all the rest."""
    return max(math.sqrt(count / most), _LEAST_HEIGHT) if count else 0


def _label(start: date, *, is_daily: bool) -> str:
    """Return the date of a Monday among days, or the month of its first week among weeks."""
    if is_daily:
        return f"{start.day} {start:%b}" if start.weekday() == 0 else ""
    if start.day > 7:
        return ""
    return str(start.year) if start.month == 1 else f"{start:%b}"
