"""Store each text once, and keep the word index in step.

Of the drawers that have the same text, one holds it in the table `texts`, and the others name that one as their
`text_holder`. So read texts from the view `drawer_texts`, and change them only through this module.

An entry in the word index includes the title, so only drawers of one document share one. They name the drawer that is
indexed as their `index_holder`.
"""

from collections.abc import Iterator, Mapping, Sequence

from memcastle.model.drawers import content_hash
from memcastle.palace.sql.dialect import IndexedText, Session, batches

_BATCH_SIZE = 500

# The title and text of some drawers. A mined drawer's title is its document's, and a written one's is its name
# with its description.
_INDEXED_TEXTS = """
    SELECT d.row, coalesce(o.title, CASE WHEN d.document IS NULL THEN coalesce(
        (SELECT coalesce(d.name, '') || ' ' || description FROM memories WHERE drawer = d.row), d.name) END), t.content
    FROM drawers d CROSS JOIN texts t ON t.drawer = coalesce(d.text_holder, d.row)
    LEFT JOIN documents o ON o.row = d.document
    WHERE d.row IN :rows ORDER BY d.row
"""

# For each of some drawers, the holder of any other drawer with its hash, or NULL. One is enough, however many copies
# there are.
_LIKELY_HOLDERS = """
    SELECT DISTINCT (
        SELECT coalesce(other.text_holder, other.row) FROM drawers other
        WHERE other.content_hash = d.content_hash AND NOT (other.row IN :rows) LIMIT 1
    ) FROM drawers d WHERE d.row IN :rows
"""

# The drawers that are to have an entry of their own, in the documents of some drawers. Those drawers come last.
_INDEXED_SIBLINGS = """
    SELECT row, document, coalesce(text_holder, row) FROM drawers
    WHERE document IN (SELECT document FROM drawers WHERE row IN :rows) AND index_holder IS NULL
    ORDER BY row IN :rows, row
"""

# Each of some drawers that holds something for others, with the first of those others.
_HEIRS = "SELECT {column}, min(row) FROM drawers WHERE {column} IN :rows AND NOT (row IN :rows) GROUP BY {column}"
_PASS_TO_HEIR = "UPDATE drawers SET {column} = nullif(:heir, row) WHERE {column} = :holder"

_WITH_OWN_ENTRY = "SELECT row FROM drawers WHERE row IN :rows AND index_holder IS NULL"

_DETACH = "UPDATE drawers SET content_hash = :hash, text_holder = NULL, index_holder = NULL WHERE row = :row"


def store_texts(db: Session, entries: Sequence[IndexedText]) -> None:
    """Store and index the texts of drawers that have just been inserted, except where the palace has them already."""
    if not entries:
        return
    holders = _holders_by_text(db, [entry.row for entry in entries])
    new_texts = []
    copies = []
    for row, _, text, _ in entries:
        holder = holders.setdefault(text, row)
        if holder == row:
            new_texts.append((row, text))
        else:
            copies.append({"row": row, "holder": holder})
    db.insert("texts", ("drawer", "content"), new_texts)
    db.run_many("UPDATE drawers SET text_holder = :holder WHERE row = :row", copies)
    repeats = _share_index_entries(db, [copy["row"] for copy in copies])
    db.database.words.add(db, [entry for entry in entries if entry.row not in repeats])


def _holders_by_text(db: Session, rows: Sequence[int]) -> dict[str, int]:
    """Return the stored texts that these drawers may share, each with its holder.

    They are matched by text and not by hash, so that a damaged one does not spread.
    """
    holders = [holder for holder in db.column(_LIKELY_HOLDERS, rows=rows) if holder is not None]
    if not holders:
        return {}
    return dict(db.rows("SELECT content, drawer FROM texts WHERE drawer IN :rows", rows=holders))


def _share_index_entries(db: Session, rows: Sequence[int]) -> set[int]:
    """Let these unindexed drawers share the entry of an equal one in their document. Return those that now do."""
    if not rows:
        return set()
    unindexed = set(rows)
    holders: dict[tuple[int, int], int] = {}
    repeats = []
    for row, document, text_holder in db.rows(_INDEXED_SIBLINGS, rows=rows):
        holder = holders.setdefault((document, text_holder), row)
        if holder != row and row in unindexed:
            repeats.append({"row": row, "holder": holder})
    db.run_many("UPDATE drawers SET index_holder = :holder WHERE row = :row", repeats)
    return {repeat["row"] for repeat in repeats}


def delete_texts(db: Session, rows: Sequence[int]) -> None:
    """Delete these drawers' texts. Any other drawer that shares a text or an index entry with one of them keeps it."""
    heirs = _pass_to_heirs(db, "text_holder", rows)
    db.run_many("UPDATE texts SET drawer = :heir WHERE drawer = :holder", heirs)
    db.run("DELETE FROM texts WHERE drawer IN :rows", rows=rows)
    heirs = _pass_to_heirs(db, "index_holder", rows)
    db.database.words.add(db, texts_of(db, [heir["heir"] for heir in heirs]))


def _pass_to_heirs(db: Session, column: str, rows: Sequence[int]) -> list[dict[str, int]]:
    """Wherever a column names one of these drawers, name another that shared with it. Return each holder and heir."""
    heirs = [{"holder": holder, "heir": heir} for holder, heir in db.rows(_HEIRS.format(column=column), rows=rows)]
    db.run_many(_PASS_TO_HEIR.format(column=column), heirs)
    return heirs


def replace_texts(db: Session, texts: Mapping[int, str]) -> None:
    """Give drawers, by row, other texts, with their hashes and index entries. No other drawer's text changes."""
    if not texts:
        return
    rows = sorted(texts)
    titles = {row: title for row, title, _, _ in texts_of(db, rows)}
    delete_texts(db, rows)
    db.database.words.remove(db, rows)
    db.run_many(_DETACH, [{"row": row, "hash": stored_hash(texts[row])} for row in rows])
    store_texts(db, [IndexedText(row, titles.get(row), texts[row]) for row in rows])


def texts_of(db: Session, rows: Sequence[int]) -> list[IndexedText]:
    """Return the titles and texts of these drawers, in ascending order of row."""
    return [IndexedText(row, title, text) for row, title, text in db.rows(_INDEXED_TEXTS, rows=rows)]


def reindex(db: Session, rows: Sequence[int]) -> None:
    """Index these drawers again, after their title has changed. They must include all that have that title."""
    if rows:
        indexed = db.column(_WITH_OWN_ENTRY, rows=rows)
        db.database.words.remove(db, indexed)
        db.database.words.add(db, texts_of(db, indexed))


def fill_index(db: Session) -> None:
    """Put every drawer into the word index, which must be empty."""
    for _ in fill_index_in_steps(db):
        pass


def fill_index_in_steps(db: Session) -> Iterator[tuple[int, int]]:
    """Do what `fill_index` does, and yield after each batch how many entries are done, and how many there are."""
    db.run("UPDATE drawers SET index_holder = NULL WHERE index_holder IS NOT NULL")
    _share_index_entries(db, db.column("SELECT row FROM drawers WHERE text_holder IS NOT NULL"))
    rows = db.column("SELECT row FROM drawers WHERE index_holder IS NULL ORDER BY row")
    done = 0
    for batch in batches(rows, _BATCH_SIZE):
        db.database.words.add(db, texts_of(db, batch))
        done += len(batch)
        yield done, len(rows)


def stored_hash(text: str) -> bytes:
    """Return a text's content hash as the table `drawers` holds it."""
    return bytes.fromhex(content_hash(text))
