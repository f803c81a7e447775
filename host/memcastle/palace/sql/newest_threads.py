"""Find the threads in which something has happened most recently.

`scan_for_threads` defines the answer, by looking at every drawer. `newest_threads` gives the same answer. It looks only
at the threads that have a moment (see `moments.py`) near the time of the page, or else at the few drawers that the
filter leaves (see `narrowing.py`).
"""

from typing import NamedTuple

from memcastle.model import limits
from memcastle.model.frozen import replace
from memcastle.model.paging import ThreadPosition
from memcastle.model.queries import Filter
from memcastle.model.times import Micros
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.moments import moment_condition
from memcastle.palace.sql.narrowing import activity_hint, among, budgets, few_drawers, is_of_current_drawers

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

_LAST_MOMENTS = """
    SELECT m.at, m.item FROM {wanted_moments} AND m.at BETWEEN :earliest AND :latest
    ORDER BY m.at DESC LIMIT :budget
"""

# The threads of those moments whose item passes a filter: the latest such moment, and the three fields of a `_Thread`.
# A join would have PostgreSQL read every document.
_LAST_ACTIVE = f"""
    SELECT max(m.at), (SELECT collection FROM documents WHERE row = m.item),
        (SELECT coalesce(thread, id) FROM documents WHERE row = m.item), CASE WHEN m.item < 0 THEN -m.item END
    FROM ({_LAST_MOMENTS}) m WHERE {{item_passes}} GROUP BY 2, 3, 4 ORDER BY 1 DESC
"""
_ITEM_PASSES = """
    CASE WHEN m.item < 0 THEN (SELECT true FROM drawer_details d WHERE d.row = -m.item AND {passes_filter})
    ELSE (SELECT true FROM drawer_details d WHERE d.document_row = m.item AND {passes_filter} LIMIT 1) END
"""
_HINT_FIRST = "CASE WHEN (SELECT {hint} FROM documents o WHERE o.row = m.item) THEN {item_passes} END"

# How many those moments are, and when the first of them was.
_REACH = f"SELECT count(*), min(at) FROM ({_LAST_MOMENTS}) m"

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
    recent = _RecentThreads(db, where, after or _AFTER_ALL, limit)
    for budget in budgets(db, _FIRST_MOMENTS):
        page = recent.page(budget)
        if page is not None:
            return page
        few = few_drawers(db, where, budget)
        if few is not None:
            return scan_for_threads(db, among(few), after, limit)
    return scan_for_threads(db, condition(db, where), after, limit)


def scan_for_threads(db: Session, allowed: Condition, after: ThreadPosition | None, limit: int) -> list[ThreadPosition]:
    """Return what `newest_threads` does, by grouping all the drawers that meet a condition."""
    after_time, after_id = after or _AFTER_ALL
    sql = _SCAN.format(passes_filter=allowed.sql)
    rows = db.rows(sql, after_time=after_time, after_id=after_id, limit=limit, **allowed.values)
    return [ThreadPosition(*row) for row in rows]


def _wanted_moments(where: Filter) -> Condition:
    """Return a table `m` of moments with its `WHERE` clause, among which are those of every drawer that passes."""
    if where.tags and not where.project:
        tag = where.tags[0][: limits.NAME_CHARS]
        return Condition("tag_moments m WHERE m.tag = :moment_tag", {"moment_tag": tag}, is_broad=False)
    wanted = moment_condition(replace(where, project=None) if where.projectless else where)
    return wanted._replace(sql=f"moments m WHERE {wanted.sql}")


class _RecentThreads:
    """Looks for one page of threads among the moments just before it."""

    def __init__(self, db: Session, where: Filter, after: ThreadPosition, limit: int) -> None:
        self._db = db
        self._where = where
        self._after = after
        self._limit = limit
        self._allowed = condition(db, where)
        self._seen: set[_Thread] = set()
        self._found: list[ThreadPosition] = []

    def page(self, budget: int) -> list[ThreadPosition] | None:
        """Return the page, or `None` if so many moments do not settle it. Call it again with a larger budget."""
        if not is_of_current_drawers(self._where):
            return None
        most_threads = self._limit + _SPARE_THREADS
        if len(self._seen) > most_threads:
            return None
        active, complete_after = self._last_active(budget)
        for at, thread in active:
            if self._is_full_before(at):
                return self._found
            if thread not in self._seen:
                self._look_at(thread)
            if len(self._seen) > most_threads:
                return None
        return self._found if complete_after is None or self._is_full_before(complete_after) else None

    def _is_full_before(self, at: Micros) -> bool:
        """Return whether the page is full of threads that are newer than this time."""
        return len(self._found) == self._limit and all(position.last_at > at for position in self._found)

    def _last_active(self, budget: int) -> tuple[list[tuple[Micros, _Thread]], Micros | None]:
        """Return the threads of the last moments, newest first, and a time after which no moment was left unread.

        That time is `None` if all were read.
        """
        where = self._where
        wanted = _wanted_moments(where)
        passes = self._item_passes()
        latest = self._after.last_at
        if where.happened_before is not None:
            latest = min(latest, where.happened_before - 1)
        earliest = _BEFORE_ALL if where.happened_since is None else where.happened_since
        values = {"earliest": earliest, "latest": latest, "budget": budget, **wanted.values, **passes.values}
        rows = self._db.rows(_LAST_ACTIVE.format(wanted_moments=wanted.sql, item_passes=passes.sql), **values)
        ((moments, first_at),) = self._db.rows(_REACH.format(wanted_moments=wanted.sql), **values)
        active = [(at, _Thread(*thread)) for at, *thread in rows]
        return active, first_at if moments == budget else None

    def _item_passes(self) -> Condition:
        """Return the condition that the item of a wanted moment `m` passes the filter."""
        other_filters = replace(self._where, project=None, source=None, happened_since=None, happened_before=None)
        if other_filters == Filter():
            return Condition("true", {}, is_broad=True)
        sql = _ITEM_PASSES.format(passes_filter=self._allowed.sql)
        hint = activity_hint(self._where)
        if hint is None:
            return self._allowed._replace(sql=sql)
        hinted = _HINT_FIRST.format(hint=hint.sql, item_passes=sql)
        return Condition(hinted, hint.values | self._allowed.values, is_broad=False)

    def _look_at(self, thread: _Thread) -> None:
        """Put a thread on the page, if it belongs there."""
        self._seen.add(thread)
        sql = _POSITION_OF_MINED if thread.drawer is None else _POSITION_OF_WRITTEN
        allowed = self._allowed
        ((last_at, least_id),) = self._db.rows(
            sql.format(passes_filter=allowed.sql), **thread._asdict(), **allowed.values
        )
        if last_at is None:  # None of its drawers passes the filter.
            return
        position = ThreadPosition(last_at, least_id)
        if position < self._after:  # Otherwise it went on later, and was on an earlier page.
            self._found = sorted([*self._found, position], reverse=True)[: self._limit]
