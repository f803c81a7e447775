"""Go on with a list of drawers from where a page ended."""

from memcastle.model.drawers import Drawer
from memcastle.model.paging import DrawerPosition
from memcastle.model.queries import Filter
from memcastle.palace.sql.dialect import Part, Session, reads
from memcastle.palace.sql.newest_drawers import newest_rows
from memcastle.palace.sql.rows import load_drawers


class SqlPaging(Part):
    """The optional part `paging`."""

    @reads
    def drawers_after(self, db: Session, where: Filter, position: DrawerPosition, limit: int) -> list[Drawer]:
        return load_drawers(db, newest_rows(db, where, limit, position))
