"""Follow the links of one drawer: its own, those between its document and others, and those to its other versions.

A link of the kind `alias` leads nowhere: it gives its document another name. A link whose target is no document's id
leads to the document that has that alias. So a source can link to a document whose id it cannot know.
"""

from typing import NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.links import Edge, Neighbour
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.memory_links import memory_neighbours
from memcastle.palace.sql.rows import load_drawers

# `me` is the drawer whose links are followed, and `mine` is its document.
_FROM_MY_DOCUMENT = "FROM drawers me CROSS JOIN documents mine ON mine.row = me.document"

# The links from the drawer's document to others, each with its target's row. That is NULL if the link dangles.
_OUTGOING = f"""
    SELECT l.kind, l.target, o.row {_FROM_MY_DOCUMENT} CROSS JOIN links l ON l.document = mine.row
    LEFT JOIN documents o ON o.collection = mine.collection AND o.id = l.target AND o.status != 'forgotten'
    WHERE me.id = :id AND l.target != mine.id AND l.kind != 'alias' ORDER BY l.kind, l.target
"""

# The documents of the drawer's collection that have one of some aliases: the alias, and the document's id and row.
_ALIASED = f"""
    SELECT a.target, o.id, o.row {_FROM_MY_DOCUMENT} CROSS JOIN links a ON a.target IN :aliases AND a.kind = 'alias'
    CROSS JOIN documents o ON o.row = a.document AND o.collection = mine.collection
    WHERE me.id = :id ORDER BY o.status = 'filed', o.read_at
"""

# The id of the drawer's document, and its aliases.
_MY_NAMES = f"""
    SELECT mine.id {_FROM_MY_DOCUMENT} WHERE me.id = :id
    UNION SELECT a.target {_FROM_MY_DOCUMENT} CROSS JOIN links a ON a.document = mine.row
    WHERE me.id = :id AND a.kind = 'alias'
"""

# The links to the drawer's document by any of its names, each with the row of the document that it comes from, oldest
# first.
_INCOMING = f"""
    SELECT l.kind, mine.id, o.row {_FROM_MY_DOCUMENT} CROSS JOIN links l ON l.target IN :names AND l.kind != 'alias'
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
    """Return up to `limit` neighbours of a drawer: by its own links, by its document's, and then its versions."""
    links = _document_links(db, id, where)[:limit]
    rows = [link.other_row for link in links if link.other_row]
    drawers = dict(zip(rows, load_drawers(db, rows), strict=True))
    found = memory_neighbours(db, id, where, limit)
    for link in links:
        other = drawers[link.other_row] if link.other_row else None
        found.append(_neighbour(id, other, link.kind, link.target, is_outgoing=link.is_outgoing))

    versions = db.column(_ADJACENT_VERSIONS.format(passes_filter=where.sql), id=id, **where.values)
    for version in load_drawers(db, versions):
        found.append(_neighbour(id, version, "supersedes", target=None, is_outgoing=version.superseded_by == id))
    return found[:limit]


def _document_links(db: Session, id: str, where: Condition) -> list[_Link]:
    """Return the links of a drawer's document that dangle, or whose other end has a drawer that passes the filter."""
    outgoing = _outgoing(db, id)
    incoming = db.rows(_INCOMING, id=id, names=db.column(_MY_NAMES, id=id))
    documents = [document for _, _, document in outgoing + incoming if document]
    sql = _REPRESENTATIVES.format(passes_filter=where.sql)
    representatives = dict(db.rows(sql, documents=documents, **where.values))  # Each document's last row wins.
    links = []
    for rows, is_outgoing in ((outgoing, True), (incoming, False)):
        for kind, target, document in rows:
            if document is None or document in representatives:
                links.append(_Link(kind, target, representatives.get(document), is_outgoing))
    return links


def _outgoing(db: Session, id: str) -> list[tuple[str, str, int | None]]:
    """Return the kind, the target's id and the target's row of each link from a drawer's document."""
    links = db.rows(_OUTGOING, id=id)
    dangling = [target for _, target, row in links if row is None]
    aliased = db.rows(_ALIASED, id=id, aliases=dangling) if dangling else []
    # If documents share an alias, the last wins: the one that is filed, and was read most recently.
    by_alias = {alias: (document_id, row) for alias, document_id, row in aliased}
    return [(kind, *by_alias.get(target, (target, row))) for kind, target, row in links]


def _neighbour(id: str, other: Drawer | None, kind: str, target: str | None, *, is_outgoing: bool) -> Neighbour:
    if other is None:
        edge = Edge(start=id, kind=kind, end=None, target=target)
    elif is_outgoing:
        edge = Edge(start=id, kind=kind, end=other.id, target=target)
    else:
        edge = Edge(start=other.id, kind=kind, end=id, target=target)
    return Neighbour(edge, other)
