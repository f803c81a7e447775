"""Helpers that the parts share: loading drawers, and finding the rows that belong together."""

import json
from collections.abc import Sequence
from typing import Any

from memcastle.model.drawers import Annotation, Drawer, DrawerSource, Origin, Provenance
from memcastle.model.times import to_datetime, to_optional_datetime
from memcastle.palace.sql.dialect import Session

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_DETAIL_COLUMNS = (
    "row id room_id wing room name project content_hash kind uri agent tags requester job_id "
    "valid_from valid_to supersedes superseded_by created_at updated_at "
    "owner source collection document chunk revision title metadata occurred_at"
).split()

# The text and the details of some drawers. One whose text is lost reads as empty.
_DRAWERS = f"""
    SELECT coalesce(t.content, ''), {", ".join(f"d.{name}" for name in _DETAIL_COLUMNS)}, o.thread, o.place,
        m.type, m.description, m.described_by, m.importance, m.pinned_by, m.ending, m.ended_by, m.reason
    FROM drawer_details d LEFT JOIN texts t ON t.drawer = d.text_holder LEFT JOIN documents o ON o.row = d.document_row
    LEFT JOIN memories m ON m.drawer = d.row
    WHERE d.row IN :rows
"""

# Every version of a drawer, found by following its replacements in both directions.
_CHAIN = """
    WITH RECURSIVE chain (row, id, supersedes, superseded_by) AS (
        SELECT row, id, supersedes, superseded_by FROM drawers WHERE id = :id
        UNION
        SELECT d.row, d.id, d.supersedes, d.superseded_by
        FROM chain JOIN drawers d ON d.id IN (chain.supersedes, chain.superseded_by)
    )
    SELECT row, id, superseded_by FROM chain ORDER BY row
"""

# Drop the cursor of every identity of the sources that some documents came from.
_RESET_CURSORS = """
    UPDATE sources SET cursor = NULL, recipe = '' WHERE source IN (
        SELECT c.source FROM documents o JOIN collections c ON c.row = o.collection
        WHERE o.row IN :rows)
"""


def as_json(value: Any) -> str:
    """Return a value as the compact JSON that the tables hold."""
    return _ENCODER.encode(value)


def load_drawers(db: Session, rows: Sequence[int]) -> list[Drawer]:
    """Return the drawers of these rows in the same order, leaving out any that do not exist."""
    if not rows:
        return []
    columns = (*_DETAIL_COLUMNS, "thread", "place")
    drawers = {}
    for content, *values in db.rows(_DRAWERS, rows=rows):
        details = dict(zip(columns, values, strict=False))
        annotated = values[len(columns) :]
        annotation = Annotation(*annotated) if any(value is not None for value in annotated) else None
        drawers[details["row"]] = _drawer(content, details, annotation)
    return [drawers[row] for row in rows if row in drawers]


def _drawer(content: str, row: dict[str, Any], annotation: Annotation | None) -> Drawer:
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
            thread=row["thread"] or row["document"],
            place=row["place"],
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
        provenance=Provenance(row["requester"], row["job_id"]),
        valid_from=to_datetime(row["valid_from"]),
        valid_to=to_optional_datetime(row["valid_to"]),
        supersedes=row["supersedes"],
        superseded_by=row["superseded_by"],
        created_at=to_datetime(row["created_at"]),
        updated_at=to_datetime(row["updated_at"]),
        annotation=annotation,
    )


def chain_of(db: Session, drawer_id: str) -> list[int]:
    """Return the rows of every version of a drawer, oldest first."""
    unvisited = {id: (row, successor) for row, id, successor in db.rows(_CHAIN, id=drawer_id)}
    successors = {successor for _, successor in unvisited.values()}
    rows = []
    # Walk forward from the versions that succeed no other. The rest come last, in case damage has made a cycle.
    for start in sorted(unvisited, key=lambda id: id in successors):
        id = start
        while id in unvisited:
            row, successor = unvisited.pop(id)
            rows.append(row)
            id = successor
    return rows


def rows_of_documents(db: Session, documents: Sequence[int]) -> list[int]:
    """Return the rows of all drawers of these documents, current or not."""
    if not documents:
        return []
    return db.column("SELECT row FROM drawers WHERE document IN :documents", documents=documents)


def mark_for_refetch(db: Session, documents: Sequence[int]) -> None:
    """Make the next run fetch these documents, whichever identity it is for."""
    db.run("UPDATE documents SET recipe = '' WHERE row IN :rows", rows=documents)
    db.run(_RESET_CURSORS, rows=documents)
