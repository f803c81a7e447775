"""Find the newest drawers that pass a filter, without looking at all of them."""

from memcastle.model.paging import DrawerPosition
from memcastle.model.queries import Filter
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.narrowing import END_OF_TIME, among, budgets, few_drawers

_FIRST_BUDGET = 2_000
_START = DrawerPosition(END_OF_TIME, "")

# An erased drawer has no row, and so comes before all of its time.
_IS_AFTER = "valid_from < :last_time OR row > coalesce((SELECT row FROM drawers WHERE id = :last_id), 0)"

# The `+` keeps either database from going through the index by time, which may take it past every drawer.
_SCAN = f"""
    SELECT row FROM drawer_details d WHERE {{passes_filter}} AND +valid_from <= :last_time AND ({_IS_AFTER})
    ORDER BY +valid_from DESC, row LIMIT :limit
"""

# Each drawer is looked up by itself, so that the statement ends as soon as enough have passed.
_AMONG_NEXT = f"""
    SELECT row FROM (
        SELECT row, valid_from FROM drawers WHERE valid_from <= :latest AND ({_IS_AFTER})
        ORDER BY valid_from DESC, row LIMIT :budget
    ) following
    WHERE (SELECT true FROM drawer_details d WHERE d.row = following.row AND {{passes_filter}})
    ORDER BY valid_from DESC, row LIMIT :limit
"""


def newest_rows(db: Session, where: Filter, limit: int, after: DrawerPosition = _START) -> list[int]:
    """Return the rows of the drawers that `Drawers.newest` lists, from a position on."""
    allowed = condition(db, where)
    latest = min(after.valid_from, where.valid[1]) if where.valid else after.valid_from

    def select(sql: str, passes: Condition, **values: int) -> list[int]:
        position = {"last_time": after.valid_from, "last_id": after.id}
        return db.column(sql.format(passes_filter=passes.sql), limit=limit, **position, **passes.values, **values)

    for budget in budgets(db, _FIRST_BUDGET):
        few = few_drawers(db, where, budget)
        if few is not None:
            return select(_SCAN, among(few)) if few else []
        rows = select(_AMONG_NEXT, allowed, latest=latest, budget=budget)
        if len(rows) == limit:
            return rows
    return select(_SCAN, allowed)
