"""Follow the links of one drawer: those between its document and others, and those to its other versions."""

from typing import NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.links import Edge, Neighbour
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.rows import load_drawers

# `me` is the drawer whose links are followed, and `mine` is its document.
_FROM_MY_DOCUMENT = "FROM drawers me CROSS JOIN documents mine ON mine.row = me.document"

# The links from the drawer's document to others, each with its target's row. That is NULL if the link dangles.
_OUTGOING = f"""
    SELECT l.kind, l.target, o.row {_FROM_MY_DOCUMENT} CROSS JOIN links l ON l.document = mine.row
    LEFT JOIN documents o ON o.collection = mine.collection AND o.id = l.target AND o.status != 'forgotten'
    WHERE me.id = :id AND l.target != mine.id ORDER BY l.kind, l.target
"""

# The links to the drawer's document, each with the row of the document that it comes from, oldest first.
_INCOMING = f"""
    SELECT l.kind, l.target, o.row {_FROM_MY_DOCUMENT} CROSS JOIN links l ON l.target = mine.id
    CROSS JOIN documents o ON o.row = l.document AND o.collection = mine.collection
    WHERE me.id = :id AND o.row != mine.row ORDER BY o.occurred_at NULLS FIRST, o.id, l.kind
"""

# The drawers that could stand for some documents. The best comes last: the first chunk of the latest version.
_REPRESENTATIVES = """
    SELECT d.document_row, d.row FROM drawer_details d
    WHERE d.document_row IN :documents AND {passes_filter} ORDER BY d.valid_to NULLS LAST, d.chunk DESC
"""

# The versions just before and just after the drawer.
_ADJACENT_VERSIONS = """
    SELECT d.row FROM drawers me CROSS JOIN drawer_details d ON d.id IN (me.supersedes, me.superseded_by)
    WHERE me.id = :id AND {passes_filter} ORDER BY d.valid_from
"""


class _Link(NamedTuple):
    """A link between the drawer's document and another."""

    kind: str
    target: str
    other_row: int | None
    """The drawer that stands for the other document, or `None` if the link dangles."""
    is_outgoing: bool


def neighbours(db: Session, id: str, where: Condition, limit: int) -> list[Neighbour]:
    """Return up to `limit` neighbours of a drawer: by outgoing links, by incoming ones, and then its versions."""
    links = _document_links(db, id, where)[:limit]
    rows = [link.other_row for link in links if link.other_row]
    drawers = dict(zip(rows, load_drawers(db, rows), strict=True))
    found = []
    for link in links:
        other = drawers[link.other_row] if link.other_row else None
        found.append(_neighbour(id, other, link.kind, link.target, is_outgoing=link.is_outgoing))

    versions = db.column(_ADJACENT_VERSIONS.format(passes_filter=where.sql), id=id, **where.values)
    for version in load_drawers(db, versions):
        found.append(_neighbour(id, version, "supersedes", target=None, is_outgoing=version.superseded_by == id))
    return found[:limit]


def _document_links(db: Session, id: str, where: Condition) -> list[_Link]:
    """Return the links of a drawer's document that dangle, or whose other end has a drawer that passes the filter."""
    outgoing = db.rows(_OUTGOING, id=id)
    incoming = db.rows(_INCOMING, id=id)
    documents = [document for _, _, document in outgoing + incoming if document]
    sql = _REPRESENTATIVES.format(passes_filter=where.sql)
    representatives = dict(db.rows(sql, documents=documents, **where.values))  # Each document's last row wins.
    links = []
    for rows, is_outgoing in ((outgoing, True), (incoming, False)):
        for kind, target, document in rows:
            if document is None or document in representatives:
                links.append(_Link(kind, target, representatives.get(document), is_outgoing))
    return links


def _neighbour(id: str, other: Drawer | None, kind: str, target: str | None, *, is_outgoing: bool) -> Neighbour:
    if other is None:
        edge = Edge(start=id, kind=kind, end=None, target=target)
    elif is_outgoing:
        edge = Edge(start=id, kind=kind, end=other.id, target=target)
    else:
        edge = Edge(start=other.id, kind=kind, end=id, target=target)
    return Neighbour(edge, other)
