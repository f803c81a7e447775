"""Follow the links of one memory: those that were made by hand, and those that `[[name]]` makes."""

from collections.abc import Iterator

from memcastle.model.drawers import Drawer
from memcastle.model.links import Edge, Neighbour
from memcastle.model.memories import MENTIONS, mentioned_names, nearest_in_scope
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.filters import ascii_lower, like_literal
from memcastle.palace.sql.rows import load_drawers

# The kind of each link from or to a drawer, the row at its other end, and whether it is outgoing.
_MADE_BY_HAND = """
    SELECT kind, target, 1 FROM memory_links WHERE drawer = :row
    UNION ALL SELECT kind, drawer, 0 FROM memory_links WHERE target = :row
    ORDER BY 3 DESC, 1, 2 LIMIT :limit
"""

# The written drawers of a name. The current ones come first, and then the one that was closed last.
_NAMED = """
    SELECT row FROM drawers WHERE chunk IS NULL AND lower(name) = :name
    ORDER BY valid_to DESC NULLS FIRST, row DESC LIMIT :limit
"""
_NAMESAKES = 200

# The current written drawers whose text seems to mention a name.
_MENTIONING = """
    SELECT d.row FROM drawers d CROSS JOIN texts t ON t.drawer = coalesce(d.text_holder, d.row)
    WHERE d.chunk IS NULL AND d.valid_to IS NULL AND lower(t.content) LIKE :pattern ESCAPE '!' ORDER BY d.row
"""

_PASSING = "SELECT d.id FROM drawer_details d WHERE d.id IN :ids AND {passes_filter}"


def named_drawers(db: Session, name: str) -> list[Drawer]:
    """Return the written drawers of a name, in any ASCII letter case."""
    return load_drawers(db, db.column(_NAMED, name=ascii_lower(name), limit=_NAMESAKES))


def memory_neighbours(db: Session, id: str, where: Condition, limit: int) -> list[Neighbour]:
    """Return up to `limit` neighbours of a memory that pass the filter, and its mentions of names that nothing has."""
    rows = db.rows("SELECT row, chunk IS NULL FROM drawers WHERE id = :id", id=id)
    if not rows:
        return []
    row, is_written = rows[0]
    found = list(_linked_by_hand(db, id, row, limit))
    if is_written:
        (drawer,) = load_drawers(db, [row])
        found += _mentioned(db, drawer, limit)
        found += _mentioning(db, drawer)
    if not found:
        return []
    ids = [other.id for _, other in found if other]
    passing = set(db.column(_PASSING.format(passes_filter=where.sql), ids=ids, **where.values))
    return [link for link in found if link.drawer is None or link.drawer.id in passing][:limit]


def _linked_by_hand(db: Session, id: str, row: int, limit: int) -> Iterator[Neighbour]:
    links = db.rows(_MADE_BY_HAND, row=row, limit=limit)
    others = load_drawers(db, [other_row for _, other_row, _ in links])
    for (kind, _, is_outgoing), other in zip(links, others, strict=True):
        edge = Edge(id, kind, other.id) if is_outgoing else Edge(other.id, kind, id)
        yield Neighbour(edge, other)


def _mentioned(db: Session, drawer: Drawer, limit: int) -> Iterator[Neighbour]:
    """Yield a link for each name that a drawer mentions. It dangles unless the name means just one drawer."""
    for name in mentioned_names(drawer.content)[:limit]:
        meant = nearest_in_scope(named_drawers(db, name), drawer.project)
        if len(meant) != 1:
            yield Neighbour(Edge(drawer.id, MENTIONS, None, target=name), None)
        elif meant[0].id != drawer.id:
            yield Neighbour(Edge(drawer.id, MENTIONS, meant[0].id, target=name), meant[0])


def _mentioning(db: Session, drawer: Drawer) -> Iterator[Neighbour]:
    """Yield a link from each current written drawer that mentions this one."""
    if drawer.name is None:
        return
    name = ascii_lower(drawer.name)
    namesakes = named_drawers(db, name)
    for other in load_drawers(db, db.column(_MENTIONING, pattern=f"%[[{like_literal(name)}%")):
        spellings = [mentioned for mentioned in mentioned_names(other.content) if ascii_lower(mentioned) == name]
        if spellings and other.id != drawer.id and nearest_in_scope(namesakes, other.project) == [drawer]:
            yield Neighbour(Edge(other.id, MENTIONS, drawer.id, target=spellings[0]), other)
