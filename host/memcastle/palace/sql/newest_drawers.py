"""Find the newest drawers that pass a filter, without looking at all of them."""

from memcastle.model.queries import Filter
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.narrowing import among, budgets, few_drawers

_FIRST_BUDGET = 2_000

# The `+` keeps either database from going through the index by time, which may take it past every drawer.
_NEWEST = "SELECT row FROM drawer_details d WHERE {passes_filter} ORDER BY +valid_from DESC, row LIMIT :limit"

_AMONG_LATEST = """
    SELECT d.row FROM (SELECT row, valid_from FROM drawers ORDER BY valid_from DESC, row LIMIT :budget) latest
    CROSS JOIN drawer_details d ON d.row = latest.row
    WHERE {passes_filter} ORDER BY latest.valid_from DESC, latest.row LIMIT :limit
"""


def newest_rows(db: Session, where: Filter, limit: int) -> list[int]:
    """Return the rows of the drawers that `Drawers.newest` lists."""
    allowed = condition(db, where)
    for budget in budgets(db, _FIRST_BUDGET):
        few = few_drawers(db, where, budget)
        if few is not None:
            return scan_for_rows(db, among(few), limit)
        sql = _AMONG_LATEST.format(passes_filter=allowed.sql)
        rows = db.column(sql, budget=budget, limit=limit, **allowed.values)
        if len(rows) == limit:
            return rows
    return scan_for_rows(db, allowed, limit)


def scan_for_rows(db: Session, allowed: Condition, limit: int) -> list[int]:
    """Return the rows of the newest drawers that meet a condition, by sorting all that do."""
    return db.column(_NEWEST.format(passes_filter=allowed.sql), limit=limit, **allowed.values)
