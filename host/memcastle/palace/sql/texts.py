"""Keep drawers' texts and the word index in step."""

from collections.abc import Sequence

from memcastle.model.drawers import content_hash
from memcastle.palace.sql.dialect import IndexedText, Session

# The title and text of some drawers. A mined drawer's title is its document's, and a written one's is its name.
_INDEXED_TEXTS = """
    SELECT d.row, coalesce(o.title, CASE WHEN d.document IS NULL THEN d.name END), t.content
    FROM drawers d CROSS JOIN texts t ON t.drawer = d.row LEFT JOIN documents o ON o.row = d.document
    WHERE d.row IN :rows ORDER BY d.row
"""


def store_texts(db: Session, entries: Sequence[IndexedText]) -> None:
    """Store the texts of new drawers, and add them to the word index."""
    db.insert("texts", ("drawer", "content"), [(row, text) for row, _, text in entries])
    db.database.words.add(db, entries)


def texts_of(db: Session, rows: Sequence[int]) -> list[IndexedText]:
    """Return the titles and texts of these drawers, in ascending order of row."""
    return [IndexedText(row, title, text) for row, title, text in db.rows(_INDEXED_TEXTS, rows=rows)]


def reindex(db: Session, rows: Sequence[int]) -> None:
    """Index these drawers again, after their texts or titles have changed."""
    if rows:
        db.database.words.remove(db, rows)
        db.database.words.add(db, texts_of(db, rows))


def stored_hash(text: str) -> bytes:
    """Return a text's content hash as the table `drawers` holds it."""
    return bytes.fromhex(content_hash(text))
