"""Bring dates that a wrong clock put into the future back to the present.

No span may end before it begins, so without this, whatever replaces such a drawer would be dated in the future too.
Each date that is later than now becomes now, which keeps the spans in order and leaves no gap between them.
"""

from collections.abc import Sequence

from memcastle.model.times import Micros, is_plausible
from memcastle.palace.sql.dialect import Session

_DATES = ("valid_from", "valid_to", "created_at", "updated_at")
_ASSIGNMENTS = ", ".join(f"{date} = CASE WHEN {date} > :now THEN :now ELSE {date} END" for date in _DATES)

# The caller says which column the `:rows` are of.
_CORRECT_DRAWERS = f"""
    UPDATE drawers SET {_ASSIGNMENTS} WHERE {{column}} IN :rows AND (valid_from > :now OR valid_to > :now)
"""
_CORRECT_DOCUMENTS = "UPDATE documents SET valid_from = :now WHERE {column} IN :rows AND valid_from > :now"


def correct_drawers(db: Session, rows: Sequence[int], now: Micros) -> None:
    """Correct the dates of these drawers."""
    _correct(db, _CORRECT_DRAWERS.format(column="row"), rows, now)


def correct_documents(db: Session, rows: Sequence[int], now: Micros) -> None:
    """Correct the dates of these documents, and of all their drawers."""
    _correct(db, _CORRECT_DOCUMENTS.format(column="row"), rows, now)
    _correct(db, _CORRECT_DRAWERS.format(column="document"), rows, now)


def correct_rooms(db: Session, rows: Sequence[int], now: Micros) -> None:
    """Correct the dates of all documents and drawers in these rooms."""
    _correct(db, _CORRECT_DOCUMENTS.format(column="room"), rows, now)
    _correct(db, _CORRECT_DRAWERS.format(column="room"), rows, now)


def _correct(db: Session, sql: str, rows: Sequence[int], now: Micros) -> None:
    if rows and is_plausible(now):
        db.run(sql, rows=rows, now=now)
