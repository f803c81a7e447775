"""The last few changes, written with each change itself, so that every process's are there."""

import json

from memcastle.model import limits
from memcastle.model.changes import Change
from memcastle.palace.sql.dialect import Part, Session, reads
from memcastle.palace.sql.rows import as_json

_COLUMNS = "row kind action id details".split()
_LATEST = "SELECT coalesce(max(row), 0) FROM changes"


def save_changes(db: Session) -> None:
    """Just before the commit, and under a lock, so that they are numbered as they become visible."""
    if not db.changes:
        return
    db.lock("changes")
    numbered = enumerate(db.changes, db.value(_LATEST) + 1)
    rows = [(row, each.kind, each.action, each.id, as_json(each.details)) for row, each in numbered]
    db.insert("changes", _COLUMNS, rows[-limits.CHANGES_KEPT :])
    db.run("DELETE FROM changes WHERE row <= :last", last=rows[-1][0] - limits.CHANGES_KEPT)


class SqlChanges(Part):
    @reads
    def latest(self, db: Session) -> int:
        return int(db.value(_LATEST))

    @reads
    def after(self, db: Session, position: int) -> tuple[list[Change], int]:
        rows = db.rows("SELECT * FROM changes WHERE row > :last ORDER BY row", last=position)
        if not rows:
            return [], position
        if rows[0][0] != position + 1:
            return [Change("resync")], rows[-1][0]
        found = [Change(kind, action, id, json.loads(more)) for _, kind, action, id, more in rows]
        return found, rows[-1][0]
