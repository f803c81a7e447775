"""Remember which redaction rules the stored text is from, and drop the sources' notes that hold secrets."""

from collections.abc import Callable

from memcastle.palace.sql.dialect import PALACE_LOCK, Part, Session, reads, writes
from memcastle.palace.sql.facts import get_fact, set_fact
from memcastle.palace.sql.scrubbing import schedule_scrub

_FACT = "redaction"  # A new palace is given it with its first migration.
_VERSION_WITHOUT_THE_FACT = 1

_ANY_REDACTABLE = """
    SELECT EXISTS (SELECT 1 FROM documents WHERE status != 'forgotten')
        OR EXISTS (SELECT 1 FROM drawers WHERE document IS NULL AND coalesce(job_id, agent) IS NOT NULL)
"""


class SqlRedactionHistory(Part):
    """The optional part `redaction_history`."""

    @reads
    def rules_version(self, db: Session) -> int:
        return int(get_fact(db, _FACT) or _VERSION_WITHOUT_THE_FACT)

    @writes
    def set_rules_version(self, db: Session, version: int) -> None:
        set_fact(db, _FACT, str(version))

    @reads
    def holds_redactable_text(self, db: Session) -> bool:
        return bool(db.value(_ANY_REDACTABLE))

    @writes
    def drop_notes(self, db: Session, holds_secret: Callable[[str], bool]) -> None:
        db.lock(PALACE_LOCK)
        states = db.rows("SELECT row, state FROM documents WHERE state != ''")
        documents = [{"row": row} for row, state in states if holds_secret(state)]
        db.run_many("UPDATE documents SET state = '' WHERE row = :row", documents)

        cursors = db.rows("SELECT id, cursor FROM sources WHERE cursor IS NOT NULL")
        sources = [{"id": id} for id, cursor in cursors if holds_secret(cursor)]
        db.run_many("UPDATE sources SET cursor = NULL WHERE id = :id", sources)

        positions = [
            {"source": source, "item": item}
            for source, item, state in db.rows("SELECT source, item, state FROM positions")
            if holds_secret(item) or holds_secret(state)
        ]
        db.run_many("DELETE FROM positions WHERE source = :source AND item = :item", positions)
        if documents or sources or positions:
            schedule_scrub(db)
