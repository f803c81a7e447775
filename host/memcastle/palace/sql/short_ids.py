"""Find drawers and jobs by the last digits of their ids."""

from memcastle.model.ids import SHORT_ID_DIGITS, ends_with
from memcastle.palace.sql.dialect import Part, Session, reads

# Migration 0004 indexes this very expression: the last seven of a UUID's 36 characters.
_BY_SHORT_ID = "SELECT id FROM {table} WHERE substr(id, 30) = :short_id ORDER BY id"


class SqlShortIds(Part):
    """The optional part `ShortIds`."""

    @reads
    def drawers(self, db: Session, digits: str) -> list[str]:
        return _ids_ending(db, "drawers", digits)

    @reads
    def jobs(self, db: Session, digits: str) -> list[str]:
        return _ids_ending(db, "jobs", digits)


def _ids_ending(db: Session, table: str, digits: str) -> list[str]:
    ids = db.column(_BY_SHORT_ID.format(table=table), short_id=digits[-SHORT_ID_DIGITS:])
    return [id for id in ids if ends_with(id, digits)]
