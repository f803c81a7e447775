"""Annotate, correct and link memories, and list them by importance."""

from collections.abc import Mapping
from typing import Any

from memcastle.model import times
from memcastle.model.drawers import Annotation, Drawer, NewDrawer, Written
from memcastle.model.errors import NotFound
from memcastle.model.frozen import replace
from memcastle.model.memories import CONTRADICTS, SUPERSEDES, TWO_WAY_LINK_KINDS, USUAL_IMPORTANCE
from memcastle.model.queries import Filter
from memcastle.palace.sql.annotations import ADD_LINK, save_annotations
from memcastle.palace.sql.dialect import PALACE_LOCK, Part, Session, reads, writes
from memcastle.palace.sql.drawers import close_drawer, no_longer_current, replace_drawer, write_drawers
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.memory_links import named_drawers
from memcastle.palace.sql.rows import load_drawers

_MOST_IMPORTANT = f"""
    SELECT d.row FROM drawer_details d LEFT JOIN memories annotated ON annotated.drawer = d.row WHERE {{passes_filter}}
    ORDER BY coalesce(annotated.importance, {USUAL_IMPORTANCE}) DESC, d.valid_from DESC, d.id DESC LIMIT :limit
"""

# The pairs of current drawers that contradict each other, of which at least one passes the filter. Newest first.
_CONTRADICTIONS = f"""
    SELECT a.row, b.row FROM memory_links l
    CROSS JOIN drawers a ON a.row = l.drawer CROSS JOIN drawers b ON b.row = l.target
    WHERE l.kind = '{CONTRADICTS}' AND a.valid_to IS NULL AND b.valid_to IS NULL
        AND EXISTS (SELECT 1 FROM drawer_details d WHERE d.row IN (a.row, b.row) AND {{passes_filter}})
    ORDER BY greatest(a.valid_from, b.valid_from) DESC, a.id, b.id LIMIT :limit
"""

_IS_LINKED = "SELECT 1 FROM memory_links WHERE drawer = :drawer AND kind = :kind AND target = :target"
_UNLINK = """
    DELETE FROM memory_links
    WHERE kind IN :kinds AND (drawer = :one AND target = :other OR drawer = :other AND target = :one)
"""


class SqlMemories(Part):
    """The optional part `Memories`."""

    @writes
    def remember(self, db: Session, new: NewDrawer, changes: Mapping[str, Any]) -> Written:
        (written,) = write_drawers(db, [new])
        if not written.created:
            return written
        return Written(created=True, drawer=_annotate(db, written.drawer.id, changes))

    @writes
    def annotate(self, db: Session, id: str, changes: Mapping[str, Any]) -> Drawer:
        db.lock(PALACE_LOCK)
        _current_row(db, id)
        db.announce("drawer", "updated", id)
        return _annotate(db, id, changes)

    @writes
    def supersede(
        self, db: Session, id: str, new: NewDrawer, changes: Mapping[str, Any], ending: Mapping[str, Any]
    ) -> Drawer:
        db.lock(PALACE_LOCK)
        replacement = replace_drawer(db, id, new)
        _annotate(db, id, ending)
        return _annotate(db, replacement.id, changes)

    @writes
    def end(self, db: Session, id: str, ending: Mapping[str, Any], in_favour_of: str | None) -> Drawer:
        db.lock(PALACE_LOCK)
        if in_favour_of:
            db.run(ADD_LINK, drawer=_current_row(db, in_favour_of), kind=SUPERSEDES, target=_row(db, id))
        close_drawer(db, id, successor_id=None)
        db.announce("drawer", "deleted", id)
        return _annotate(db, id, ending)

    @writes
    def link(self, db: Session, start: str, kind: str, end: str) -> bool:
        db.lock(PALACE_LOCK)
        start_row = _current_row(db, start)
        end_row = _current_row(db, end)
        if kind in TWO_WAY_LINK_KINDS and db.value(_IS_LINKED, drawer=end_row, kind=kind, target=start_row):
            return False
        db.announce("drawer", "updated", start)
        return db.run(ADD_LINK, drawer=start_row, kind=kind, target=end_row) > 0

    @writes
    def unlink(self, db: Session, one: str, other: str, kinds: list[str]) -> int:
        db.lock(PALACE_LOCK)
        db.announce("drawer", "updated", one)
        return db.run(_UNLINK, one=_row(db, one), other=_row(db, other), kinds=kinds)

    @reads
    def named(self, db: Session, name: str) -> list[Drawer]:
        return named_drawers(db, name)

    @reads
    def most_important(self, db: Session, where: Filter, limit: int) -> list[Drawer]:
        allowed = condition(db, where)
        sql = _MOST_IMPORTANT.format(passes_filter=allowed.sql)
        return load_drawers(db, db.column(sql, limit=limit, **allowed.values))

    @reads
    def count(self, db: Session, where: Filter) -> int:
        allowed = condition(db, where)
        return int(db.value(f"SELECT count(*) FROM drawer_details d WHERE {allowed.sql}", **allowed.values))

    @reads
    def contradictions(self, db: Session, where: Filter, limit: int) -> list[tuple[Drawer, Drawer]]:
        allowed = condition(db, where)
        pairs = []
        for rows in db.rows(_CONTRADICTIONS.format(passes_filter=allowed.sql), limit=limit, **allowed.values):
            start, end = load_drawers(db, rows)
            pairs.append((start, end))
        return pairs


def _annotate(db: Session, id: str, changes: Mapping[str, Any]) -> Drawer:
    """Change some fields of a drawer's annotation, and return the drawer as it then is."""
    row = _row(db, id)
    (drawer,) = load_drawers(db, [row])
    before = drawer.annotation or Annotation()
    after = replace(before, **changes)
    if after == before:
        return drawer
    save_annotations(db, {row: after})
    db.run("UPDATE drawers SET updated_at = greatest(updated_at, :now) WHERE row = :row", row=row, now=times.now())
    return load_drawers(db, [row])[0]


def _row(db: Session, id: str) -> int:
    row = db.value("SELECT row FROM drawers WHERE id = :id", id=id)
    if row is None:
        raise NotFound("palace::drawer_not_found", f"there is no drawer {id!r}", "See `memcastle memory list`.")
    return int(row)


def _current_row(db: Session, id: str) -> int:
    row = _row(db, id)
    if not db.value("SELECT valid_to IS NULL FROM drawers WHERE row = :row", row=row):
        raise no_longer_current(id)
    return row
