"""Follow the links of one drawer."""

from memcastle.model.drawers import Drawer
from memcastle.model.links import Edge, Neighbour
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.rows import load_drawers

_MINE = "FROM drawers me CROSS JOIN documents mine ON mine.row = me.document"
_OUTGOING = f"""
    SELECT l.kind, l.target, o.row {_MINE} CROSS JOIN links l ON l.document = mine.row
    LEFT JOIN documents o ON o.collection = mine.collection AND o.id = l.target AND o.status != 'forgotten'
    WHERE me.id = :id AND l.target != mine.id ORDER BY l.kind, l.target
"""
_INCOMING = f"""
    SELECT l.kind, l.target, o.row {_MINE} CROSS JOIN links l ON l.target = mine.id
    CROSS JOIN documents o ON o.row = l.document AND o.collection = mine.collection
    WHERE me.id = :id AND o.row != mine.row ORDER BY o.occurred_at NULLS FIRST, o.id, l.kind
"""
_VERSIONS = """
    SELECT d.row FROM drawers me CROSS JOIN drawer_details d ON d.id IN (me.supersedes, me.superseded_by)
    WHERE me.id = :id AND
"""
_BEST_LAST = "ORDER BY d.valid_to NULLS LAST, d.chunk DESC"


def neighbours(db: Session, id: str, where: Condition, limit: int) -> list[Neighbour]:
    outgoing, incoming = db.rows(_OUTGOING, id=id), db.rows(_INCOMING, id=id)
    documents = [row for _, _, row in (*outgoing, *incoming) if row]
    sql = f"""SELECT d.document_row, d.row FROM drawer_details d
        WHERE d.document_row IN :documents AND {where.sql} {_BEST_LAST}"""
    first = dict(db.rows(sql, documents=documents, **where.values))
    links = [
        (kind, target, first.get(row), is_outgoing)
        for rows, is_outgoing in ((outgoing, True), (incoming, False))
        for kind, target, row in rows
        if row is None or row in first
    ][:limit]
    rows = [row for _, _, row, _ in links if row]
    drawers = dict(zip(rows, load_drawers(db, rows), strict=True))

    def linked(kind: str, target: str | None, other: Drawer | None, is_outgoing: bool) -> Neighbour:
        start, end = (other.id, id) if other and not is_outgoing else (id, other.id if other else None)
        return Neighbour(Edge(start, kind, end, target), other)

    versions = db.column(f"{_VERSIONS} {where.sql} ORDER BY d.valid_from", id=id, **where.values)
    return [
        *(linked(kind, target, drawers.get(row), out) for kind, target, row, out in links),
        *(linked("supersedes", None, each, each.superseded_by == id) for each in load_drawers(db, versions)),
    ][:limit]
