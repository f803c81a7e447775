"""Find the threads in which something has happened most recently.

`among_all` says what the answer is, by looking at every drawer. `newest_threads` gives the same answer, and for the
common filters looks only at the threads that have a moment near the time of the page.
"""

from dataclasses import replace

from memcastle.model.paging import ThreadPosition
from memcastle.model.queries import Filter
from memcastle.model.times import Micros
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.moments import moment_condition

_AFTER_ALL = ThreadPosition(1 << 62, "")
_BEFORE_ALL: Micros = -(1 << 62)
_MOMENTS_PER_READ = 200

_HAPPENED_AT = "coalesce(d.occurred_at, d.valid_from)"
_PAGE = "WHERE (last_at, least_id) < (:after_time, :after_id) ORDER BY last_at DESC, least_id DESC LIMIT :limit"

# A drawer that was written has no document, and is a thread by itself.
_AMONG_ALL = f"""
    SELECT * FROM (
        SELECT max({_HAPPENED_AT}) AS last_at, min(d.id) AS least_id
        FROM drawer_details d LEFT JOIN documents o ON o.row = d.document_row
        WHERE {{passes_filter}} GROUP BY o.collection, coalesce(o.thread, o.id, d.id)
    ) threads
    {_PAGE}
"""

_IS_IN_SPAN = "{is_wanted} AND m.at BETWEEN :earliest AND :latest"

# The last moments of a span. Beside each one's time is what tells its thread from others.
_LAST_MOMENTS = f"""
    SELECT m.at, coalesce(o.collection, m.item), coalesce(o.thread, o.id)
    FROM (SELECT m.at, m.item FROM moments m WHERE {_IS_IN_SPAN} ORDER BY m.at DESC LIMIT :limit) m
    LEFT JOIN documents o ON o.row = m.item ORDER BY m.at DESC
"""

# As `_AMONG_ALL`, of the threads that have a moment in a span. Each is judged whole, with what lies outside the span.
_AMONG_ACTIVE = f"""
    WITH active AS MATERIALIZED (
        SELECT DISTINCT o.collection, coalesce(o.thread, o.id) AS thread
        FROM moments m CROSS JOIN documents o ON o.row = m.item WHERE {_IS_IN_SPAN}
    ), members AS MATERIALIZED (
        SELECT a.collection, a.thread, o.row
        FROM active a CROSS JOIN documents o ON o.collection = a.collection AND o.id = a.thread AND o.thread IS NULL
        UNION ALL SELECT a.collection, a.thread, o.row
        FROM active a CROSS JOIN documents o ON o.collection = a.collection AND o.thread = a.thread
    )
    SELECT * FROM (
        SELECT max({_HAPPENED_AT}) AS last_at, min(d.id) AS least_id
        FROM members CROSS JOIN drawer_details d ON d.document_row = members.row
        WHERE {{passes_filter}} GROUP BY members.collection, members.thread HAVING max({_HAPPENED_AT}) >= :earliest
        UNION ALL SELECT d.valid_from, d.id FROM moments m CROSS JOIN drawer_details d ON d.row = -m.item
        WHERE {_IS_IN_SPAN} AND m.item < 0 AND {{passes_filter}}
    ) threads
    {_PAGE}
"""


def newest_threads(db: Session, where: Filter, after: ThreadPosition | None, limit: int) -> list[ThreadPosition]:
    """Return the positions of the threads that `Reading.newest` lists."""
    other_filters = replace(where, project=None, source=None, happened_since=None, happened_before=None)
    if other_filters != Filter():
        return among_all(db, where, after, limit)
    return _span_by_span(db, where, after or _AFTER_ALL, limit)


def among_all(db: Session, where: Filter, after: ThreadPosition | None, limit: int) -> list[ThreadPosition]:
    """Return what `newest_threads` does, for any filter."""
    allowed = condition(db, where)
    after_time, after_id = after or _AFTER_ALL
    sql = _AMONG_ALL.format(passes_filter=allowed.sql)
    rows = db.rows(sql, after_time=after_time, after_id=after_id, limit=limit, **allowed.values)
    return [ThreadPosition(*row) for row in rows]


def _span_by_span(db: Session, where: Filter, after: ThreadPosition, limit: int) -> list[ThreadPosition]:
    """Go back in time, and take the threads whose latest drawer lies in each span, until there are enough."""
    allowed = condition(db, where)
    wanted = moment_condition(where)
    sql = _AMONG_ACTIVE.format(passes_filter=allowed.sql, is_wanted=wanted.sql)
    floor = _BEFORE_ALL if where.happened_since is None else where.happened_since
    latest = after.last_at if where.happened_before is None else min(after.last_at, where.happened_before - 1)

    found: list[ThreadPosition] = []
    threads_per_span = limit + 1  # The thread with which the page before has ended is in the first span too.
    while len(found) < limit and latest >= floor:
        earliest = _start_of_span(db, wanted, floor, latest, threads_per_span)
        span = {"earliest": earliest, "latest": latest}
        page = {"after_time": after.last_at, "after_id": after.least_id, "limit": limit - len(found)}
        found += [ThreadPosition(*row) for row in db.rows(sql, **span, **page, **allowed.values, **wanted.values)]
        # If that is too few, then the span's other threads went on after it, and have been listed already.
        threads_per_span *= 2
        latest = earliest - 1
        after = ThreadPosition(earliest, "")
    return found


def _start_of_span(db: Session, wanted: Condition, floor: Micros, latest: Micros, threads: int) -> Micros:
    """Return a time from which, up to `latest`, at least so many threads were active, or else `floor`."""
    sql = _LAST_MOMENTS.format(is_wanted=wanted.sql)
    seen = set()
    while moments := db.rows(sql, earliest=floor, latest=latest, limit=_MOMENTS_PER_READ, **wanted.values):
        for at, *thread in moments:
            seen.add(tuple(thread))
            if len(seen) >= threads:
                return int(at)
        latest = at - 1  # This may pass over moments of the same time, which only makes the span longer.
    return floor
