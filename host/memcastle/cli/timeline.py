"""`memcastle timeline`: list threads, newest first."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import groupby
from typing import Any

from memcastle.cli.options import Cursor, Limit
from memcastle.cli.search_flags import search_keywords, with_filter_flags
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, accent, bold, dim, line_width, local_time, table, width_of
from memcastle.cli.wrapping import clip
from memcastle.model.reading import TimelineEntry
from memcastle.services.reading.timeline import DEFAULT_LIMIT
from memcastle.wording.threads import size_of

_NAME_COLUMNS = 20
_LEAST_SUBJECT_COLUMNS = 40
_LEAD_COLUMNS = len("  7f3a2c1  09:30  ")
_GAP_COLUMNS = 2


@with_filter_flags
def timeline(limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None, **flags: Any) -> None:
    """List conversations, issues, files and notes, newest first.

    It takes the filters of `search`. Read a thread with `memcastle show ID`.
    """
    entries = terminal.castle.threads.timeline(limit=limit, cursor=cursor, **search_keywords(flags))
    terminal.answer(entries, lambda: _timeline_lines(entries) if entries else ["No thread matches."])
    if not entries and not terminal.castle.wings.list():
        terminal.tell("The palace is empty. Fill it with `memcastle init` or `memcastle mine PATH`.")
    else:
        for notice in entries.notices:
            terminal.note(notice)
    if entries.next_cursor:
        terminal.note(f"for more, add --cursor {entries.next_cursor}")


def _timeline_lines(entries: Sequence[TimelineEntry]) -> Iterator[Line]:
    """Yield the threads under a heading for each day."""
    laid_out = zip(entries, _entry_lines(entries), strict=True)
    for number, (day, of_one_day) in enumerate(groupby(laid_out, lambda pair: _day(pair[0].matched_at))):
        if number:
            yield ""
        yield bold(day)
        for _, lines in of_one_day:
            yield from lines


def _entry_lines(entries: Sequence[TimelineEntry]) -> list[list[Line]]:
    """Return the lines of each thread: one row of a table or, if that leaves its subject too little room, two lines."""
    details = [_details(entry) for entry in entries]
    detail_columns = sum(max(map(width_of, column)) + _GAP_COLUMNS for column in zip(*details, strict=True))
    room = line_width() - _LEAD_COLUMNS
    is_one_line = room - detail_columns >= _LEAST_SUBJECT_COLUMNS
    rows: list[list[Part]] = []
    for entry, cells in zip(entries, details, strict=True):
        _, _, clock = local_time(entry.matched_at).partition(" ")
        lead: list[Part] = [accent(entry.short_id), dim(clock)]
        if is_one_line:
            rows.append([*lead, clip(entry.subject, room - detail_columns), *map(dim, cells)])
        else:
            rows.append([*lead, clip(entry.subject, room)])
            rows.append(["", "", dim(clip(" · ".join(filter(None, cells)), room))])
    lines = list(table(rows, indent="  "))
    step = 1 if is_one_line else 2
    return [lines[start : start + step] for start in range(0, len(lines), step)]


def _details(entry: TimelineEntry) -> list[str]:
    """Return a thread's project, source and size. The size says how much of it passed the filters, unless all did."""
    size = size_of(entry)
    if entry.matches < entry.documents:
        size = f"{entry.matches:,} of {size}"
    if entry.state:
        size += f", {clip(entry.state, _NAME_COLUMNS)}"
    return [clip(entry.project or "", _NAME_COLUMNS), clip(entry.source or entry.kind, _NAME_COLUMNS), size]


def _day(moment: datetime) -> str:
    """Return a moment's local date, with the name of its weekday."""
    day, _, _ = local_time(moment).partition(" ")
    return f"{date.fromisoformat(day.zfill(len('2026-09-30'))):%A} {day}"
