"""The home page, and the first mine to which it leads while the palace is empty."""

from datetime import date, timedelta

from starlette.responses import Response

from memcastle.web.activity_chart import DAYS_SHOWN, chart_of
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit

_RECENT_THREADS = 8
_PROJECTS = 8
_EARLIEST_CHART = date(1900, 1, 1)  # A source may give any date, and the calendar has a start.

pages = Pages()


@pages.get("")
def home(visit: Visit) -> Response:
    """Show the search box, what needs attention, activity over time, recent threads and projects.

    A backend that cannot sum up gets the search page instead.
    """
    castle = visit.castle
    summary = castle.summary
    if not summary.is_available:
        return visit.done(visit.url("search"))
    latest = summary.latest()
    if latest is None:
        return visit.render("welcome.html", found=castle.sources.discover(), attention=summary.attention())
    since = max(latest.date(), _EARLIEST_CHART) - timedelta(days=DAYS_SHOWN)
    return visit.render(
        "home.html",
        drawers=summary.drawers(),
        chart=chart_of(summary.activity(since=since)),
        threads=castle.threads.timeline(limit=_RECENT_THREADS),
        projects=summary.projects(limit=_PROJECTS),
        sources=summary.sources(),
        attention=summary.attention(),
    )


@pages.post("first-mine")
def first_mine(visit: Visit) -> Response:
    """Enable a source, and mine its default place."""
    source = visit.form.text("source")
    visit.castle.sources.enable(source)
    job = visit.castle.mine(source, detach=True)
    visit.see_through(job)
    return visit.done(visit.url("jobs", job.id), f"Mining {source}.")
