"""The timeline: threads by day, and projects."""

from datetime import date, datetime
from itertools import groupby

from starlette.responses import Response

from memcastle.api.common import status_of
from memcastle.model.errors import InvalidInput, MemcastleError, NotFound
from memcastle.model.reading import Timeline
from memcastle.model.times import local_minute
from memcastle.web.narrowing import choices_in, read_filters
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit

_THREADS_PER_PAGE = 30
_PROJECTS_PER_PAGE = 60

pages = Pages()


@pages.get("timeline")
def timeline(visit: Visit) -> Response:
    """Show a page of threads. A field that is wrong is explained beside the form."""
    filters = read_filters(visit.query)
    cursor = visit.query.optional("cursor")
    entries = Timeline()
    error: MemcastleError | None = None
    try:
        entries = visit.castle.threads.timeline(limit=_THREADS_PER_PAGE, cursor=cursor, **filters)
    except (InvalidInput, NotFound) as refusal:
        error = refusal
    days = [(day, list(of_day)) for day, of_day in groupby(entries, lambda entry: _local_day(entry.matched_at))]
    return visit.render(
        "timeline.html",
        status_of(error) if error else 200,
        entries=entries,
        days=days,
        error=error,
        choices=choices_in(visit.castle),
        is_narrowed=bool(filters),
    )


@pages.get("projects")
def projects(visit: Visit) -> Response:
    """Show a page of projects, the most recently active first."""
    start = visit.query.number("start") or 0
    end = start + _PROJECTS_PER_PAGE
    tallies = visit.castle.summary.projects(limit=end + 1)
    return visit.render("projects.html", projects=tallies[start:end], next_start=end if len(tallies) > end else None)


def _local_day(moment: datetime) -> date:
    day, _, _ = local_minute(moment).partition(" ")
    return date(*map(int, day.split("-")))
