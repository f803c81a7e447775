"""Store drawers' annotations and the links between memories, and keep both with a drawer's newest version."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from memcastle.model.drawers import Annotation
from memcastle.model.frozen import field_names
from memcastle.model.memories import CONTRADICTS
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.texts import reindex

ANNOTATION_COLUMNS = field_names(Annotation)
_columns_of = attrgetter(*ANNOTATION_COLUMNS)

# Some drawers, as `old`, each with the drawer that has replaced it, as `new`.
_FROM_REPLACED = "FROM drawers old CROSS JOIN drawers new ON new.id = old.superseded_by"

# How a drawer ended is its own, so the replacement does not get that.
_INHERITED = f"""
    SELECT new.row, m.type, m.description, m.described_by, m.importance, m.pinned_by
    {_FROM_REPLACED} CROSS JOIN memories m ON m.drawer = old.row WHERE old.id IN :ids
"""

# The links of replaced drawers at one `end`. A contradiction is about the old text, and stays with it.
_LINKS_TO_MOVE = f"""
    SELECT l.drawer, l.kind, l.target, new.row {_FROM_REPLACED} CROSS JOIN memory_links l ON l.{{end}} = old.row
    WHERE old.id IN :ids AND l.kind != '{CONTRADICTS}'
"""

ADD_LINK = "INSERT INTO memory_links VALUES (:drawer, :kind, :target) ON CONFLICT DO NOTHING"
_DELETE_LINK = "DELETE FROM memory_links WHERE drawer = :drawer AND kind = :kind AND target = :target"

_WRITTEN = "SELECT row FROM drawers WHERE row IN :rows AND chunk IS NULL"


def save_annotations(db: Session, annotations: Mapping[int, Annotation]) -> None:
    """Give drawers, by row, these annotations in place of any that they have. An empty one is not stored."""
    if not annotations:
        return
    rows = list(annotations)
    db.run("DELETE FROM memories WHERE drawer IN :rows", rows=rows)
    values = [(row, *_columns_of(annotation)) for row, annotation in annotations.items() if annotation != Annotation()]
    db.insert("memories", ["drawer", *ANNOTATION_COLUMNS], values)
    reindex(db, db.column(_WRITTEN, rows=rows))  # A written drawer's description is indexed with its name.


def pass_to_replacements(db: Session, replaced_ids: Sequence[str]) -> None:
    """Give the drawers that have just replaced these their annotations and their links."""
    if not replaced_ids:
        return
    inherited = db.rows(_INHERITED, ids=replaced_ids)
    save_annotations(db, {row: Annotation(*values) for row, *values in inherited})
    move_links_to_replacements(db, replaced_ids)


def move_links_to_replacements(db: Session, replaced_ids: Sequence[str]) -> None:
    """Let the links of these drawers start or end at the drawers that have replaced them."""
    for end in ("drawer", "target"):
        for drawer, kind, target, replacement in db.rows(_LINKS_TO_MOVE.format(end=end), ids=replaced_ids):
            link = {"drawer": drawer, "kind": kind, "target": target}
            db.run(_DELETE_LINK, **link)
            db.run(ADD_LINK, **(link | {end: replacement}))


def delete_annotations(db: Session, rows: Sequence[int]) -> None:
    """Delete the annotations and the links of drawers that are about to be deleted."""
    db.run("DELETE FROM memories WHERE drawer IN :rows", rows=rows)
    db.run("DELETE FROM memory_links WHERE drawer IN :rows", rows=rows)
    db.run("DELETE FROM memory_links WHERE target IN :rows", rows=rows)
