"""Keep a log of the last few changes. Each is saved by the transaction that made it, so every process sees it."""

import json

from memcastle.model import limits
from memcastle.model.changes import Change
from memcastle.palace.sql.dialect import Part, Session, reads
from memcastle.palace.sql.rows import as_json

_COLUMNS = ("row", "kind", "action", "id", "details")
_LATEST_POSITION = "SELECT coalesce(max(row), 0) FROM change_log"


def save_changes(db: Session) -> None:
    """Append the changes that a transaction has announced to the log, and drop the oldest.

    Call it just before the commit. It takes a lock, so that changes are numbered in the order that they become visible.
    """
    if not db.changes:
        return
    db.lock("changes")
    latest = db.value(_LATEST_POSITION)
    rows = [
        (position, change.kind, change.action, change.id, as_json(change.details))
        for position, change in enumerate(db.changes, start=latest + 1)
    ]
    db.insert("change_log", _COLUMNS, rows[-limits.CHANGES_KEPT :])
    db.run("DELETE FROM change_log WHERE row <= :last", last=latest + len(rows) - limits.CHANGES_KEPT)


class SqlChanges(Part):
    """The `Changes` part of the backend protocol. A change's position is its row."""

    @reads
    def latest(self, db: Session) -> int:
        return int(db.value(_LATEST_POSITION))

    @reads
    def after(self, db: Session, position: int) -> tuple[list[Change], int]:
        rows = db.rows("SELECT * FROM change_log WHERE row > :last ORDER BY row", last=position)
        if not rows:
            return [], position
        first_position = rows[0][0]
        last_position = rows[-1][0]
        if first_position != position + 1:  # Those in between have been dropped.
            return [Change("resync")], last_position
        changes = [Change(kind, action, id, json.loads(details)) for _, kind, action, id, details in rows]
        return changes, last_position
