"""List the newest threads that pass the filters of a search."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from memcastle.model.errors import invalid
from memcastle.model.paging import ThreadPosition, read_cursor, write_cursor
from memcastle.model.queries import Filter
from memcastle.model.reading import Timeline, TimelineEntry
from memcastle.model.text import did_you_mean
from memcastle.model.times import to_datetime
from memcastle.palace.optional import READING, check_filter
from memcastle.search.empty_filters import explain_empty_filters
from memcastle.search.filters import checked
from memcastle.search.request import PARAMETERS, SearchRequest
from memcastle.services.context import Context, read_limit
from memcastle.services.thread_overview import overview_of

DEFAULT_LIMIT = 20
FILTER_ROLES = ("filter", "validity")
"""The roles of the search parameters that a timeline takes too."""


def timeline(context: Context, filters: Mapping[str, Any], limit: int, cursor: str | None) -> Timeline:
    """Check a request, and return its page of threads."""
    palace = context.readable_palace()
    reading = READING.require(palace, "list threads")
    where = _read_filters(context, filters)
    check_filter(palace, where)
    limit = read_limit(limit, DEFAULT_LIMIT)
    after = read_cursor(cursor, ThreadPosition) if cursor else None

    found = reading.newest(where, after, limit + 1)  # One more than fits tells whether there is a next page.
    if not found:
        return Timeline(notices=explain_empty_filters(palace, where))
    matches = {match.drawer: match for match in found[:limit]}
    entries = []
    for drawer in palace.drawers.many(list(matches)):
        overview = overview_of(palace, drawer)
        if overview:  # Otherwise it has just been forgotten.
            match = matches[drawer.id]
            matched_at = to_datetime(match.last_at)
            entries.append(TimelineEntry(**asdict(overview.thread), matches=match.documents, matched_at=matched_at))
    if len(found) <= limit:
        return Timeline(entries)
    last = found[limit - 1]
    return Timeline(entries, write_cursor(ThreadPosition(last.last_at, last.least_id)))


def _read_filters(context: Context, filters: Mapping[str, Any]) -> Filter:
    known = [parameter.name for parameter in PARAMETERS if parameter.about.role in FILTER_ROLES]
    for name in filters:
        if name not in known:
            raise invalid(f"there is no filter `{name}`", f"{did_you_mean(name, known)}There are: {', '.join(known)}.")
    request = SearchRequest(query="", **filters)
    return checked(request.to_filter(context.working_folder, context.config.folders.home))
