"""What the parts share: reading drawers, and finding the rows that belong together."""

import json
from collections.abc import Sequence
from typing import Any

from memcastle.model.drawers import Drawer, DrawerSource, Origin, Provenance
from memcastle.model.times import to_datetime, to_optional_datetime
from memcastle.palace.sql.dialect import Session

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_DETAILS = (
    "row id room_id wing room name project content_hash kind uri agent tags requested_by job_id "
    "valid_from valid_to supersedes superseded_by created_at updated_at "
    "owner source collection document chunk revision title metadata occurred_at"
).split()
_DRAWERS = f"""
    SELECT coalesce(t.content, ''), {", ".join(f"d.{name}" for name in _DETAILS)}
    FROM drawer_details d LEFT JOIN texts t ON t.drawer = d.row WHERE d.row IN :rows
"""
_CHAIN = """
    WITH RECURSIVE chain (row, id, supersedes, superseded_by) AS (
        SELECT row, id, supersedes, superseded_by FROM drawers WHERE id = :id
        UNION
        SELECT d.row, d.id, d.supersedes, d.superseded_by
        FROM chain JOIN drawers d ON d.id IN (chain.supersedes, chain.superseded_by)
    )
    SELECT row, id, superseded_by FROM chain ORDER BY row
"""


def as_json(value: Any) -> str:
    return _ENCODER.encode(value)


def load_drawers(db: Session, rows: Sequence[int]) -> list[Drawer]:
    found = {
        values[0]: _drawer(content, dict(zip(_DETAILS, values, strict=True)))
        for content, *values in (db.rows(_DRAWERS, rows=rows) if rows else ())
    }
    return [found[row] for row in rows if row in found]


def _drawer(content: str, row: dict[str, Any]) -> Drawer:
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
            occurred_at=to_optional_datetime(row["occurred_at"]),
        )
    return Drawer(
        id=row["id"],
        room=row["room_id"],
        wing_name=row["wing"],
        room_name=row["room"],
        name=row["name"],
        project=row["project"],
        content=content,
        content_hash=row["content_hash"].hex(),
        source=DrawerSource(row["kind"], row["uri"], row["agent"], origin),
        tags=json.loads(row["tags"]),
        provenance=Provenance(row["requested_by"], row["job_id"]),
        valid_from=to_datetime(row["valid_from"]),
        valid_to=to_optional_datetime(row["valid_to"]),
        supersedes=row["supersedes"],
        superseded_by=row["superseded_by"],
        created_at=to_datetime(row["created_at"]),
        updated_at=to_datetime(row["updated_at"]),
    )


def chain_of(db: Session, drawer_id: str) -> list[int]:
    """The rows of every version of a drawer, oldest first."""
    chain = {id: (row, successor) for row, id, successor in db.rows(_CHAIN, id=drawer_id)}
    later, rows = {successor for _, successor in chain.values()}, []
    for id in sorted(chain, key=lambda id: id in later):
        while id in chain:
            row, id = chain.pop(id)
            rows.append(row)
    return rows


def rows_of_documents(db: Session, documents: Sequence[int]) -> list[int]:
    sql = "SELECT row FROM drawers WHERE document IN :documents"
    return db.column(sql, documents=documents) if documents else []


def mark_for_refetch(db: Session, documents: Sequence[int]) -> None:
    """Make the next run fetch these documents, whichever identity it is for."""
    db.run("UPDATE documents SET recipe = '' WHERE row IN :rows", rows=documents)
    db.run(
        """UPDATE sources SET cursor = NULL, recipe = '' WHERE source IN (
            SELECT c.source FROM documents o JOIN collections c ON c.row = o.collection
            WHERE o.row IN :rows)""",
        rows=documents,
    )
