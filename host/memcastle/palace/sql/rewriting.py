"""Put all stored text through a rule, as when history is redacted anew."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any

from memcastle.model.drawers import Annotation
from memcastle.model.redaction.metadata import Rule, label_of, redact_member
from memcastle.palace.sql import renaming
from memcastle.palace.sql.annotations import ANNOTATION_COLUMNS, save_annotations
from memcastle.palace.sql.derived import DERIVED
from memcastle.palace.sql.dialect import PALACE_LOCK, Session, batches
from memcastle.palace.sql.graph import erasing
from memcastle.palace.sql.rows import as_json, rows_of_documents
from memcastle.palace.sql.scrubbing import schedule_scrub
from memcastle.palace.sql.texts import replace_texts, texts_of

__all__ = ["Rule", "count_rewrites", "rewrite"]

_Updates = list[dict[str, Any]]
"""The values of a statement, for each row that it changes."""

_BATCH_SIZE = 500

# The texts of some documents' drawers. Those that are current, or were closed together, follow each other in order.
_PIECES = """
    SELECT document, valid_to, row, content FROM drawers JOIN drawer_texts ON drawer = row
    WHERE document IN :rows ORDER BY document, valid_to, chunk, row
"""

# The written drawers that came from an agent or a job. What people typed is left as it is.
_WRITTEN_BY_AGENTS = "SELECT row FROM drawers WHERE document IS NULL AND coalesce(job_id, agent) IS NOT NULL"

# A document's labels are its columns that may hold text from the origin.
_LABELS = (
    "SELECT row, name, title, uri, project, tags, metadata, thread_title, activity FROM documents WHERE row IN :rows"
)
_UPDATE_LABELS = """
    UPDATE documents
    SET name = :name, title = :title, uri = :uri, project = :project, tags = :tags, metadata = :metadata,
        thread_title = :thread_title, activity = :activity
    WHERE row = :row
"""
# A written drawer has labels of its own.
_DRAWER_LABELS = f"SELECT row, uri, project, tags FROM drawers WHERE row IN ({_WRITTEN_BY_AGENTS})"
_UPDATE_DRAWER_LABELS = "UPDATE drawers SET uri = :uri, project = :project, tags = :tags WHERE row = :row"

# A job's record quotes what its source said. One that may still run is about to be written anew.
_JOB_RECORDS = """
    SELECT row, error, help, progress, result FROM jobs WHERE status IN ('completed', 'failed', 'cancelled', 'paused')
"""
_UPDATE_JOB = "UPDATE jobs SET error = :error, help = :help, progress = :progress, result = :result WHERE row = :row"


def count_rewrites(db: Session, rule: Rule) -> int:
    """Return how many texts, labels, names and links `rewrite` would change."""
    rename = partial(_rewrite_text, rule=rule)
    changed = sum(len(texts) + len(labels) for texts, labels in _batches_of_updates(db, rule))
    changed += len(renaming.new_room_names(db, rename)) + len(renaming.new_drawer_names(db, rename))
    changed += len(_new_annotations(db, rule)) + erasing.count_rewrites(db, rename)
    return changed + len(_link_updates(db, rule)) + len(_drawer_label_updates(db, rule))


def rewrite(db: Session, rule: Rule) -> int:
    """Apply the rule, and return how many texts, labels, names and links changed. The caller must then scrub."""
    db.lock(PALACE_LOCK)
    links = _link_updates(db, rule)
    # A link is deleted and inserted, not updated, since two of them may become the same.
    db.run_many("DELETE FROM links WHERE document = :row AND kind = :kind AND target = :old", links)
    db.run_many("INSERT INTO links VALUES (:row, :kind, :new) ON CONFLICT DO NOTHING", links)
    annotations = _new_annotations(db, rule)
    save_annotations(db, annotations)
    changed = len(links) + len(annotations) + _rewrite_names(db, rule)
    for texts, labels in _batches_of_updates(db, rule):
        replace_texts(db, {text["row"]: text["text"] for text in texts})
        db.run_many(_UPDATE_LABELS, labels)
        rewritten = [text["row"] for text in texts]
        relabelled = rows_of_documents(db, [label["row"] for label in labels])
        for derived in DERIVED:
            derived.refresh(db, rewritten=rewritten, relabelled=relabelled)
        changed += len(texts) + len(labels)
    changed += erasing.rewrite_graph(db, partial(_rewrite_text, rule=rule))
    jobs = _job_updates(db, rule)
    db.run_many(_UPDATE_JOB, jobs)
    if changed or jobs:
        schedule_scrub(db)
    if changed:
        db.announce("drawer", "updated")
    return changed


def _rewrite_names(db: Session, rule: Rule) -> int:
    """Rewrite the names of rooms and drawers, and the labels of written drawers. Return how many changed."""
    rename = partial(_rewrite_text, rule=rule)
    rooms = renaming.new_room_names(db, rename)
    drawers = renaming.new_drawer_names(db, rename)
    labels = _drawer_label_updates(db, rule)
    renaming.rename_rooms(db, rooms)
    renaming.rename_drawers(db, drawers)
    db.run_many(_UPDATE_DRAWER_LABELS, labels)
    relabelled = sorted({*(drawer.row for drawer in drawers), *(label["row"] for label in labels)})
    if relabelled:  # A written drawer's name is indexed as its title.
        for derived in DERIVED:
            derived.refresh(db, rewritten=[], relabelled=relabelled)
    return len(rooms) + len(drawers) + len(labels)


def _batches_of_updates(db: Session, rule: Rule) -> Iterator[tuple[_Updates, _Updates]]:
    """Yield, a batch at a time, the drawers' texts and the documents' labels that the rule changes."""
    for documents in batches(db.column("SELECT row FROM documents"), _BATCH_SIZE):
        texts = []
        # The pieces that share a document and a `valid_to` are taken as one text, since a secret may span them.
        for _, version in groupby(db.rows(_PIECES, rows=documents), lambda piece: piece[:2]):
            texts += _text_updates([(row, text) for _, _, row, text in version], rule)
        yield texts, _label_updates(db, documents, rule)
    for drawers in batches(db.column(_WRITTEN_BY_AGENTS), _BATCH_SIZE):
        texts = []
        for row, _, text, _ in texts_of(db, drawers):
            texts += _text_updates([(row, text)], rule)
        yield texts, []


def _text_updates(pieces: list[tuple[int, str]], rule: Rule) -> _Updates:
    """Return the updates for the pieces of one text, each of which is a drawer's row and its content."""
    new_texts = rule([text for _, text in pieces])
    return [{"row": row, "text": new} for (row, old), new in zip(pieces, new_texts, strict=True) if new != old]


def _label_updates(db: Session, documents: list[int], rule: Rule) -> _Updates:
    updates = []
    for row, name, title, uri, project, tags, metadata, thread_title, activity in db.rows(_LABELS, rows=documents):
        old = [title, uri, project, json.loads(tags), json.loads(metadata), thread_title, json.loads(activity)]
        new = _rewrite_json(old, rule)
        new_name = renaming.drawer_name(name, partial(_rewrite_text, rule=rule))
        if new != old or new_name != name:
            update = dict(
                zip(("title", "uri", "project", "tags", "metadata", "thread_title", "activity"), new, strict=True)
            )
            update.update(row=row, name=new_name)
            for column in ("tags", "metadata", "activity"):
                update[column] = as_json(update[column])
            updates.append(update)
    return updates


def _drawer_label_updates(db: Session, rule: Rule) -> _Updates:
    updates = []
    for row, uri, project, tags in db.rows(_DRAWER_LABELS):
        old = [uri, project, json.loads(tags or "[]")]
        new = _rewrite_json(old, rule)
        if new != old:
            updates.append({"row": row, "uri": new[0], "project": new[1], "tags": as_json(new[2])})
    return updates


def _new_annotations(db: Session, rule: Rule) -> dict[int, Annotation]:
    """Return the annotations that the rule changes, by their drawers' rows."""
    changed = {}
    for row, *old in db.rows(f"SELECT drawer, {', '.join(ANNOTATION_COLUMNS)} FROM memories"):
        new = _rewrite_json(old, rule)
        if new != old:
            changed[row] = Annotation(*new)
    return changed


def _job_updates(db: Session, rule: Rule) -> _Updates:
    updates = []
    for row, error, help, progress, result in db.rows(_JOB_RECORDS):
        old = [error, help, json.loads(progress), json.loads(result)]
        new = _rewrite_json(old, rule)
        if new != old:
            update = {"error": new[0], "help": new[1], "progress": as_json(new[2]), "result": as_json(new[3])}
            updates.append(update | {"row": row})
    return updates


def _link_updates(db: Session, rule: Rule) -> _Updates:
    updates = []
    for row, kind, target in db.rows("SELECT document, kind, target FROM links"):
        new_target = rule([target])[0]
        if new_target != target:
            updates.append({"row": row, "kind": kind, "old": target, "new": new_target})
    return updates


def _rewrite_json(value: Any, rule: Rule, label: str = "") -> Any:
    """Return a JSON value with the rule applied to each string in it, keys included, and to each value with its key."""
    if isinstance(value, dict):
        return {
            _rewrite_text(key, rule): _rewrite_json(item, rule, label_of(key, value)) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_rewrite_json(item, rule, label) for item in value]
    if isinstance(value, str):
        value = _rewrite_text(value, rule)
    return redact_member(label, value, rule)


def _rewrite_text(text: str, rule: Rule) -> str:
    return rule([text])[0]
