"""Find the threads in which something has happened most recently.

`scan_for_threads` defines the answer, by looking at every drawer. `newest_threads` gives the same answer, and for the
common filters looks only at the threads that have a moment (see `moments.py`) near the time of the page.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from memcastle.model.paging import ThreadPosition
from memcastle.model.queries import Filter
from memcastle.model.times import Micros
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.moments import moment_condition

_AFTER_ALL = ThreadPosition(1 << 62, "")
_BEFORE_ALL: Micros = -(1 << 62)
_FIRST_MOMENTS = 200

# A scan is quicker than looking at many more threads than a page has, as when thousands of files have one time.
_SPARE_THREADS = 200

_POSITION = "max(coalesce(d.occurred_at, d.valid_from)) AS last_at, min(d.id) AS least_id"

# A drawer that was written has no document, and is a thread by itself.
_SCAN = f"""
    SELECT * FROM (
        SELECT {_POSITION} FROM drawer_details d LEFT JOIN documents o ON o.row = d.document_row
        WHERE {{passes_filter}} GROUP BY o.collection, coalesce(o.thread, o.id, d.id)
    ) threads
    WHERE (last_at, least_id) < (:after_time, :after_id) ORDER BY last_at DESC, least_id DESC LIMIT :limit
"""

# The threads of the last `:limit` moments of a span. Each row has the latest of those moments, the three fields of a
# `_Thread`, and how many of the moments are its own.
_LAST_ACTIVE = """
    SELECT max(m.at), o.collection, coalesce(o.thread, o.id), CASE WHEN m.item < 0 THEN -m.item END, count(*)
    FROM (
        SELECT m.at, m.item FROM moments m WHERE {is_wanted} AND m.at BETWEEN :earliest AND :latest
        ORDER BY m.at DESC LIMIT :limit
    ) m
    LEFT JOIN documents o ON o.row = m.item GROUP BY 2, 3, 4 ORDER BY 1 DESC
"""

_POSITION_OF_MINED = f"""
    SELECT {_POSITION} FROM (
        SELECT row FROM documents WHERE collection = :collection AND id = :id AND thread IS NULL
        UNION ALL SELECT row FROM documents WHERE collection = :collection AND thread = :id
    ) m
    CROSS JOIN drawer_details d ON d.document_row = m.row WHERE {{passes_filter}}
"""
_POSITION_OF_WRITTEN = f"SELECT {_POSITION} FROM drawer_details d WHERE d.row = :drawer AND {{passes_filter}}"


class _Thread(NamedTuple):
    """A mined thread, by its collection and its id, or else a written drawer, by its row."""

    collection: int | None
    id: str | None
    drawer: int | None


def newest_threads(db: Session, where: Filter, after: ThreadPosition | None, limit: int) -> list[ThreadPosition]:
    """Return the positions of the threads that `Reading.newest` lists."""
    other_filters = replace(where, project=None, source=None, happened_since=None, happened_before=None)
    if other_filters != Filter():
        return scan_for_threads(db, where, after, limit)

    after = after or _AFTER_ALL
    allowed = condition(db, replace(where, source=None))  # A thread has one source, which its moments have too.
    found: list[ThreadPosition] = []
    for looked_at, (at, thread) in enumerate(_recently_active(db, where, after.last_at)):
        if found and len(found) == limit and at < found[-1].last_at:
            break  # The page is full, and this thread and all that follow are older than its last.
        if looked_at > limit + _SPARE_THREADS:
            return scan_for_threads(db, where, after, limit)
        position = _position(db, thread, allowed)
        if position and position < after:  # Otherwise it went on later, and was on an earlier page.
            found = sorted([*found, position], reverse=True)[:limit]
    return found


def scan_for_threads(db: Session, where: Filter, after: ThreadPosition | None, limit: int) -> list[ThreadPosition]:
    """Return what `newest_threads` does, for any filter."""
    allowed = condition(db, where)
    after_time, after_id = after or _AFTER_ALL
    sql = _SCAN.format(passes_filter=allowed.sql)
    rows = db.rows(sql, after_time=after_time, after_id=after_id, limit=limit, **allowed.values)
    return [ThreadPosition(*row) for row in rows]


def _recently_active(db: Session, where: Filter, latest: Micros) -> Iterator[tuple[Micros, _Thread]]:
    """Go back in time from `latest`, and yield each thread once, at the first of its moments that passes the filter."""
    wanted = moment_condition(where)
    sql = _LAST_ACTIVE.format(is_wanted=wanted.sql)
    earliest = _BEFORE_ALL if where.happened_since is None else where.happened_since
    if where.happened_before is not None:
        latest = min(latest, where.happened_before - 1)

    seen: set[_Thread] = set()
    limit = _FIRST_MOMENTS
    while True:
        rows = db.rows(sql, earliest=earliest, latest=latest, limit=limit, **wanted.values)
        moments_read = 0
        for at, collection, id, drawer, moments in rows:
            moments_read += moments
            thread = _Thread(collection, id, drawer)
            if thread not in seen:
                seen.add(thread)
                yield at, thread
        if moments_read < limit:
            return
        limit *= 4  # Each read starts anew, since it may have ended among moments of the same time.


def _position(db: Session, thread: _Thread, allowed: Condition) -> ThreadPosition | None:
    """Return a thread's place in the timeline, or `None` if none of its drawers passes the filter."""
    sql = _POSITION_OF_MINED if thread.drawer is None else _POSITION_OF_WRITTEN
    ((last_at, least_id),) = db.rows(sql.format(passes_filter=allowed.sql), **thread._asdict(), **allowed.values)
    return None if last_at is None else ThreadPosition(last_at, least_id)
