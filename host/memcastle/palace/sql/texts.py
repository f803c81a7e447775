"""Keep drawers' texts and the word index in step."""

from collections.abc import Sequence

from memcastle.model.drawers import content_hash
from memcastle.palace.sql.dialect import IndexedText, Session

_TEXTS = """
    SELECT d.row, coalesce(o.title, CASE WHEN d.document IS NULL THEN d.name END), t.content
    FROM drawers d CROSS JOIN texts t ON t.drawer = d.row LEFT JOIN documents o ON o.row = d.document
    WHERE d.row IN :rows ORDER BY d.row
"""


def store_texts(db: Session, entries: Sequence[IndexedText]) -> None:
    db.insert("texts", ("drawer", "content"), [(row, text) for row, _, text in entries])
    db.database.words.add(db, entries)


def texts_of(db: Session, rows: Sequence[int]) -> list[IndexedText]:
    return [IndexedText(*row) for row in db.rows(_TEXTS, rows=rows)]


def reindex(db: Session, rows: Sequence[int]) -> None:
    if rows:
        db.database.words.remove(db, rows)
        db.database.words.add(db, texts_of(db, rows))


def stored_hash(text: str) -> bytes:
    return bytes.fromhex(content_hash(text))
