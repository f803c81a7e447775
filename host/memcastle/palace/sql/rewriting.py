"""Put all stored text through a rule, as when history is redacted anew."""

import json
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from memcastle.palace.sql.derived import DERIVED
from memcastle.palace.sql.dialect import PALACE, Session, batches
from memcastle.palace.sql.erasure import schedule_scrub
from memcastle.palace.sql.rows import as_json, rows_of_documents
from memcastle.palace.sql.texts import stored_hash, texts_of

Rule = Callable[[list[str]], list[str]]

_BATCH = 500
_PIECES = """
    SELECT document, valid_to, row, content FROM drawers JOIN texts ON drawer = row
    WHERE document IN :rows ORDER BY document, valid_to, chunk, row
"""
_BY_AGENTS = "SELECT row FROM drawers WHERE document IS NULL AND coalesce(job_id, agent) IS NOT NULL"
_LABELS = "SELECT row, title, uri, project, tags, metadata FROM documents WHERE row IN :rows"
_RELABEL = """
    UPDATE documents SET title = :title, uri = :uri, project = :project, tags = :tags, metadata = :metadata
    WHERE row = :row
"""


def count_rewrites(db: Session, rule: Rule) -> int:
    return sum(len(texts) + len(labels) for texts, labels in _rewrites(db, rule)) + len(_rewritten_links(db, rule))


def rewrite(db: Session, rule: Rule) -> int:
    db.lock(PALACE)
    changed = len(links := _rewritten_links(db, rule))
    db.many("DELETE FROM links WHERE document = :row AND kind = :kind AND target = :old", links)
    db.many("INSERT INTO links VALUES (:row, :kind, :new) ON CONFLICT DO NOTHING", links)
    for texts, labels in _rewrites(db, rule):
        db.many("UPDATE texts SET content = :text WHERE drawer = :row", texts)
        db.many("UPDATE drawers SET content_hash = :hash WHERE row = :row", texts)
        db.many(_RELABEL, labels)
        rewritten = [text["row"] for text in texts]
        relabelled = rows_of_documents(db, [label["row"] for label in labels])
        for derived in DERIVED:
            derived.refresh(db, rewritten=rewritten, relabelled=relabelled)
        changed += len(texts) + len(labels)
    if changed:
        schedule_scrub(db)
        db.announce("drawer", "updated")
    return changed


def _rewrites(db: Session, rule: Rule) -> Iterator[tuple[list[dict[str, Any]], list[dict[str, Any]]]]:
    """Batches of the drawers and the documents that the rule changes."""

    def changed(pieces: list[tuple[int, str]]) -> list[dict[str, Any]]:
        pairs = zip(pieces, rule([text for _, text in pieces]), strict=True)
        return [{"row": row, "text": new, "hash": stored_hash(new)} for (row, old), new in pairs if new != old]

    for rows in batches(db.column("SELECT row FROM documents"), _BATCH):
        versions = groupby(db.rows(_PIECES, rows=rows), lambda each: each[:2])
        texts = [new for _, pieces in versions for new in changed([each[2:] for each in pieces])]
        labels = [
            dict(zip(("title", "uri", "project"), new[:3], strict=True), row=row)
            | {"tags": as_json(new[3]), "metadata": as_json(new[4])}
            for row, *plain, tags, metadata in db.rows(_LABELS, rows=rows)
            if (new := _within(old := [*plain, json.loads(tags), json.loads(metadata)], rule)) != old
        ]
        yield texts, labels
    for rows in batches(db.column(_BY_AGENTS), _BATCH):
        yield [new for row, _, text in texts_of(db, rows) for new in changed([(row, text)])], []


def _rewritten_links(db: Session, rule: Rule) -> list[dict[str, Any]]:
    return [
        {"row": row, "kind": kind, "old": target, "new": new}
        for row, kind, target in db.rows("SELECT document, kind, target FROM links")
        if (new := rule([target])[0]) != target
    ]


def _within(value: Any, rule: Rule) -> Any:
    if isinstance(value, dict):
        return {_within(key, rule): _within(item, rule) for key, item in value.items()}
    if isinstance(value, list):
        return [_within(item, rule) for item in value]
    return rule([value])[0] if isinstance(value, str) else value
