"""What the modules of this backend share: reading drawers, and writing their text and words."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import apsw

from memcastle.model.drawers import Drawer, DrawerSource, Origin, Provenance
from memcastle.model.terms import index_text
from memcastle.model.times import Micros, to_datetime

_DRAWERS = """
    SELECT d.*, t.content FROM json_each(?) wanted
    CROSS JOIN drawer_details d ON d.row = wanted.value
    CROSS JOIN texts t ON t.drawer = d.row
    ORDER BY wanted.key
"""

_INDEX = """
    INSERT INTO words (rowid, title, content)
    SELECT drawer, value ->> 1, coalesce(value ->> 2, content)
    FROM json_each(?) CROSS JOIN texts ON drawer = value ->> 0
"""

EACH = "(SELECT value FROM json_each(?))"
"""For `IN`, with a list from `as_json`."""

Words = tuple[int, str | None, str]
"""A drawer's row, title and content."""


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def when(micros: Micros | None) -> datetime | None:
    return None if micros is None else to_datetime(micros)


def column(db: apsw.Connection, sql: str, values: Any = ()) -> list[Any]:
    return [row[0] for row in db.execute(sql, values)]


def load_drawers(db: apsw.Connection, rows: Sequence[int]) -> list[Drawer]:
    if not rows:
        return []
    cursor = db.execute(_DRAWERS, (as_json(rows),))
    names = [name for name, _ in cursor.get_description()]
    return [_drawer(dict(zip(names, values, strict=True))) for values in cursor]


def _drawer(row: dict[str, Any]) -> Drawer:
    origin = None
    if row["document"] is not None:
        origin = Origin(
            source_id=row["owner"],
            source=row["source"],
            collection=row["collection"],
            document=row["document"],
            chunk=row["chunk"],
            revision=row["revision"],
            title=row["title"],
            metadata=json.loads(row["metadata"]),
            occurred_at=when(row["occurred_at"]),
        )
    return Drawer(
        id=row["id"],
        room=row["room_id"],
        wing_name=row["wing"],
        room_name=row["room"],
        name=row["name"],
        project=row["project"],
        content=row["content"],
        content_hash=row["content_hash"].hex(),
        source=DrawerSource(row["kind"], row["uri"], row["agent"], origin),
        tags=json.loads(row["tags"]),
        provenance=Provenance(row["requested_by"], row["job_id"]),
        valid_from=to_datetime(row["valid_from"]),
        valid_to=when(row["valid_to"]),
        supersedes=row["supersedes"],
        superseded_by=row["superseded_by"],
        created_at=to_datetime(row["created_at"]),
        updated_at=to_datetime(row["updated_at"]),
    )


def chain_of(db: apsw.Connection, drawer_id: str) -> list[int]:
    """The rows of every version of a drawer. A replacement is always the later row."""
    sql = """
        WITH RECURSIVE chain (row, supersedes, superseded_by) AS (
            SELECT row, supersedes, superseded_by FROM drawers WHERE id = ?
            UNION
            SELECT d.row, d.supersedes, d.superseded_by
            FROM chain JOIN drawers d ON d.id IN (chain.supersedes, chain.superseded_by)
        )
        SELECT row FROM chain ORDER BY row
    """
    return column(db, sql, (drawer_id,))


def store_texts(db: apsw.Connection, drawers: Sequence[Words]) -> None:
    db.executemany("INSERT INTO texts VALUES (?, ?)", ((row, text) for row, _, text in drawers))
    index_words(db, drawers)


def index_words(db: apsw.Connection, drawers: Iterable[Words]) -> None:
    """Index drawers whose text is stored. It is one statement, so other threads run meanwhile."""
    rows = [
        (row, index_text(title or ""), None if (terms := index_text(text)) == text else terms)
        for row, title, text in drawers
    ]
    db.execute(_INDEX, (as_json(rows),))


def unindex_words(db: apsw.Connection, rows: Iterable[int]) -> None:
    db.executemany("DELETE FROM words WHERE rowid = ?", ((row,) for row in rows))


def ask_again(db: apsw.Connection, documents: Sequence[int]) -> None:
    """Make the next run fetch these documents, whichever identity it is for."""
    rows = (as_json(documents),)
    db.execute(f"UPDATE documents SET recipe = '' WHERE row IN {EACH}", rows)
    db.execute(
        f"""UPDATE sources SET cursor = NULL, recipe = '' WHERE source IN (
            SELECT c.source FROM documents o JOIN collections c ON c.row = o.collection
            WHERE o.row IN {EACH})""",
        rows,
    )
