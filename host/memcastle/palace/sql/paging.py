"""Go on with a list of drawers from where a page ended."""

from memcastle.model.drawers import Drawer
from memcastle.model.paging import DrawerPosition
from memcastle.model.queries import Filter
from memcastle.palace.sql.dialect import Part, Session, reads
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.rows import load_drawers

# The order is that of `SqlDrawers.newest`. An erased drawer has no row, and so comes before all of its time.
_AFTER = """
    SELECT d.row FROM drawer_details d
    WHERE {passes_filter} AND d.valid_from <= :last_time
    AND (d.valid_from < :last_time OR d.row > coalesce((SELECT row FROM drawers WHERE id = :last_id), 0))
    ORDER BY d.valid_from DESC, d.row LIMIT :limit
"""


class SqlPaging(Part):
    """The optional part `paging`."""

    @reads
    def drawers_after(self, db: Session, where: Filter, position: DrawerPosition, limit: int) -> list[Drawer]:
        allowed = condition(db, where)
        sql = _AFTER.format(passes_filter=allowed.sql)
        rows = db.column(sql, last_time=position.valid_from, last_id=position.id, limit=limit, **allowed.values)
        return load_drawers(db, rows)
