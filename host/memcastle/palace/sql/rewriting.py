"""Put all stored text through a rule, as when history is redacted anew."""

import json
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from memcastle.palace.sql.derived import DERIVED
from memcastle.palace.sql.dialect import PALACE_LOCK, Session, batches
from memcastle.palace.sql.rows import as_json, rows_of_documents
from memcastle.palace.sql.scrubbing import schedule_scrub
from memcastle.palace.sql.texts import replace_texts, texts_of

Rule = Callable[[list[str]], list[str]]
"""Takes the adjoining pieces of one text, and returns what each of them becomes."""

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
_LABELS = "SELECT row, title, uri, project, tags, metadata FROM documents WHERE row IN :rows"
_UPDATE_LABELS = """
    UPDATE documents SET title = :title, uri = :uri, project = :project, tags = :tags, metadata = :metadata
    WHERE row = :row
"""


def count_rewrites(db: Session, rule: Rule) -> int:
    """Return how many drawers, documents and links `rewrite` would change."""
    changed = sum(len(texts) + len(labels) for texts, labels in _batches_of_updates(db, rule))
    return changed + len(_link_updates(db, rule))


def rewrite(db: Session, rule: Rule) -> int:
    """Apply the rule, and return how many drawers, documents and links changed. The caller must scrub afterwards."""
    db.lock(PALACE_LOCK)
    links = _link_updates(db, rule)
    # A link is deleted and inserted, not updated, since two of them may become the same.
    db.run_many("DELETE FROM links WHERE document = :row AND kind = :kind AND target = :old", links)
    db.run_many("INSERT INTO links VALUES (:row, :kind, :new) ON CONFLICT DO NOTHING", links)
    changed = len(links)
    for texts, labels in _batches_of_updates(db, rule):
        replace_texts(db, {text["row"]: text["text"] for text in texts})
        db.run_many(_UPDATE_LABELS, labels)
        rewritten = [text["row"] for text in texts]
        relabelled = rows_of_documents(db, [label["row"] for label in labels])
        for derived in DERIVED:
            derived.refresh(db, rewritten=rewritten, relabelled=relabelled)
        changed += len(texts) + len(labels)
    if changed:
        schedule_scrub(db)
        db.announce("drawer", "updated")
    return changed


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
        for row, _, text in texts_of(db, drawers):
            texts += _text_updates([(row, text)], rule)
        yield texts, []


def _text_updates(pieces: list[tuple[int, str]], rule: Rule) -> _Updates:
    """Return the updates for the pieces of one text, each of which is a drawer's row and its content."""
    new_texts = rule([text for _, text in pieces])
    return [{"row": row, "text": new} for (row, old), new in zip(pieces, new_texts, strict=True) if new != old]


def _label_updates(db: Session, documents: list[int], rule: Rule) -> _Updates:
    updates = []
    for row, title, uri, project, tags, metadata in db.rows(_LABELS, rows=documents):
        old = [title, uri, project, json.loads(tags), json.loads(metadata)]
        new = _rewrite_json(old, rule)
        if new != old:
            update = dict(zip(("title", "uri", "project", "tags", "metadata"), new, strict=True))
            update.update(row=row, tags=as_json(update["tags"]), metadata=as_json(update["metadata"]))
            updates.append(update)
    return updates


def _link_updates(db: Session, rule: Rule) -> _Updates:
    updates = []
    for row, kind, target in db.rows("SELECT document, kind, target FROM links"):
        new_target = rule([target])[0]
        if new_target != target:
            updates.append({"row": row, "kind": kind, "old": target, "new": new_target})
    return updates


def _rewrite_json(value: Any, rule: Rule) -> Any:
    """Return a JSON value with the rule applied to each string in it, keys included."""
    if isinstance(value, dict):
        return {_rewrite_json(key, rule): _rewrite_json(item, rule) for key, item in value.items()}
    if isinstance(value, list):
        return [_rewrite_json(item, rule) for item in value]
    if isinstance(value, str):
        return rule([value])[0]
    return value
