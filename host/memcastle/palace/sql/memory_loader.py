"""Add an export's annotations, and its links between memories, to the palace."""

from collections.abc import Sequence
from dataclasses import replace

from memcastle.model.drawers import Annotation, Drawer
from memcastle.model.records import MemoryLinkRecord
from memcastle.model.times import to_micros
from memcastle.palace.sql.annotations import save_annotations
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.rows import load_drawers

_CLOSE = "UPDATE drawers SET valid_to = greatest(valid_from, :at) WHERE row = :row AND valid_to IS NULL"

# A link is passed over if either of its drawers was left out, as a forgotten one is.
_ADD_LINK = """
    INSERT INTO memory_links SELECT a.row, :kind, b.row FROM drawers a, drawers b
    WHERE a.id = :start AND b.id = :end AND a.row != b.row ON CONFLICT DO NOTHING
"""


def load_annotations(db: Session, drawers: Sequence[Drawer]) -> None:
    """Annotate those of an export's drawers that are in the palace, and close those that the export has corrected.

    A drawer that has an annotation here keeps it, and gains only an ending.
    """
    exported = {drawer.id: (drawer.annotation, drawer.valid_to) for drawer in drawers if drawer.annotation}
    if not exported:
        return
    rows = db.column("SELECT row FROM drawers WHERE id IN :ids", ids=list(exported))
    annotations = {}
    for row, stored in zip(rows, load_drawers(db, rows), strict=True):
        annotation, closed_at = exported[stored.id]
        merged = _merge(stored.annotation, annotation)
        if merged != stored.annotation:
            annotations[row] = merged
        if annotation.ending and closed_at:
            db.run(_CLOSE, row=row, at=to_micros(closed_at))
    save_annotations(db, annotations)


def _merge(stored: Annotation | None, exported: Annotation) -> Annotation:
    if stored is None:
        return exported
    if stored.ending:
        return stored
    return replace(stored, ending=exported.ending, ended_by=exported.ended_by, reason=exported.reason)


def load_memory_links(db: Session, links: Sequence[MemoryLinkRecord]) -> None:
    """Add the links that the palace lacks."""
    db.run_many(_ADD_LINK, [link.to_json() for link in links])
