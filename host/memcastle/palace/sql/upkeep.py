"""Check and rebuild all that is derived, and rewrite stored text."""

import json
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from memcastle.model import limits
from memcastle.model.drawers import content_hash
from memcastle.model.errors import StoreFailed
from memcastle.model.status import Finding
from memcastle.model.text import count
from memcastle.palace.sql.dialect import PALACE, Part, Session, batches, reads, writes
from memcastle.palace.sql.erasure import SqlErasure, owe_a_scrub
from memcastle.palace.sql.rows import as_json, ask_again, entries_of, reindex, rows_of_documents
from memcastle.palace.sql.vectors import unembed

Rule = Callable[[list[str]], list[str]]

_BATCH, _NAMED = 500, 20
_REPAIR = "Run `memcastle repair --apply`."
_LOST = "[lost]"
_SOUND = {
    "storage": "the database is sound",
    "hashes": "every text has its hash",
    "words": "every drawer is in the word index",
    "vectors": "every passage has its vector",
}
_UNINDEXED = """
    SELECT (SELECT count(*) FROM drawers WHERE NOT EXISTS (SELECT 1 FROM indexed_drawers WHERE drawer = row))
        + (SELECT count(*) FROM indexed_drawers WHERE NOT EXISTS (SELECT 1 FROM drawers WHERE row = drawer))
"""
_BADLY_EMBEDDED = """
    SELECT p.drawer FROM passages p JOIN spaces s ON s.row = p.space LEFT JOIN vectors v ON v.row = p.vector
    WHERE v.row IS NULL OR length(v.vector) != s.dimensions
        OR v.vector = substr(:zeros, 1, CAST(s.dimensions AS integer))
    UNION SELECT drawer FROM embedded e
    WHERE NOT EXISTS (SELECT 1 FROM passages p WHERE p.space = e.space AND p.drawer = e.drawer)
"""
_DANGLING = """
    SELECT count(*), count(*) - count(target.row) FROM links l JOIN documents o ON o.row = l.document
    LEFT JOIN documents target ON target.collection = o.collection AND target.id = l.target
"""
_HASHED = "SELECT row, content_hash, content FROM drawers LEFT JOIN texts ON drawer = row WHERE row IN :rows"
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


class SqlUpkeep(Part):
    def audit(self) -> list[Finding]:
        faults = self._database.faults()
        for check in _SOUND.keys() - faults.keys() - {"storage"}:
            try:
                faults[check] = self._fault(check)
            except StoreFailed as error:
                faults[check] = error.message
        return [
            *(
                Finding("palace", check, "error", faults[check], _REPAIR)
                if faults.get(check)
                else Finding("palace", check, "ok", sound)
                for check, sound in _SOUND.items()
            ),
            *([] if "storage" in faults else [Finding("palace", "links", "ok", self._links())]),
        ]

    @reads
    def _fault(self, db: Session, check: str) -> str:
        if check == "hashes":
            rows = [each["row"] for each in _wrong_hashes(db)]
            ids = ", ".join(db.column("SELECT id FROM drawers WHERE row IN :rows", rows=rows[:_NAMED]))
            return f"the text of {count(len(rows), 'drawer')} may be damaged: {ids}" if rows else ""
        if check == "words":
            wrong, what = db.value(_UNINDEXED), "word index is out of step"
        else:
            wrong, what = len(_badly_embedded(db)), "vectors are missing or damaged"
        return f"the {what}, for {count(wrong, 'drawer')}" if wrong else ""

    @reads
    def _links(self, db: Session) -> str:
        links, dangling = db.rows(_DANGLING)[0]
        return f"{count(links, 'link')}, {dangling:,} to what has not been mined"

    @writes
    def rebuild(self, db: Session) -> None:
        db.lock(PALACE)
        self._database.words.reset(db)
        self._database.reindex(db)
        wrong = [*_wrong_hashes(db)]
        db.many("UPDATE drawers SET content_hash = :hash WHERE row = :row", wrong)
        db.run(
            f"""INSERT INTO texts SELECT row, '{_LOST}' FROM drawers
            WHERE NOT EXISTS (SELECT 1 FROM texts WHERE drawer = row)"""
        )
        theirs = "SELECT document FROM drawers WHERE row IN :rows AND document IS NOT NULL"
        ask_again(db, db.column(theirs, rows=[each["row"] for each in wrong]))
        for rows in batches(db.column("SELECT row FROM drawers ORDER BY row"), _BATCH):
            self._database.words.add(db, entries_of(db, rows))
        unembed(db, [*_badly_embedded(db), *(each["row"] for each in wrong)])
        self._database.vectors.reset(db)
        db.announce("drawer", "updated")

    def rewrite(self, rule: Rule, *, apply: bool) -> int:
        if not apply:
            return self._count_rewrites(rule)
        changed = self._rewrite(rule)
        SqlErasure(self._database).scrub()
        return changed

    @reads
    def _count_rewrites(self, db: Session, rule: Rule) -> int:
        changes = sum(len(texts) + len(labels) for texts, labels in _rewrites(db, rule))
        return changes + len(_rewritten_links(db, rule))

    @writes
    def _rewrite(self, db: Session, rule: Rule) -> int:
        db.lock(PALACE)
        changed = len(links := _rewritten_links(db, rule))
        db.many("DELETE FROM links WHERE document = :row AND kind = :kind AND target = :old", links)
        db.many("INSERT INTO links VALUES (:row, :kind, :new) ON CONFLICT DO NOTHING", links)
        for texts, labels in _rewrites(db, rule):
            db.many("UPDATE texts SET content = :text WHERE drawer = :row", texts)
            db.many("UPDATE drawers SET content_hash = :hash WHERE row = :row", texts)
            db.many(_RELABEL, labels)
            rows = [each["row"] for each in texts]
            unembed(db, rows)
            reindex(db, [*{*rows, *rows_of_documents(db, [each["row"] for each in labels])}])
            changed += len(texts) + len(labels)
        if changed:
            owe_a_scrub(db)
            db.announce("drawer", "updated")
        return changed


def _hash(text: str) -> bytes:
    return bytes.fromhex(content_hash(text))


def _badly_embedded(db: Session) -> list[int]:
    return db.column(_BADLY_EMBEDDED, zeros=bytes(limits.DIMENSIONS))


def _wrong_hashes(db: Session) -> Iterator[dict[str, Any]]:
    for rows in batches(db.column("SELECT row FROM drawers"), _BATCH):
        for row, stored, text in db.rows(_HASHED, rows=rows):
            if (hash := _hash(_LOST if text is None else text)) != stored:
                yield {"row": row, "hash": hash}


def _rewrites(db: Session, rule: Rule) -> Iterator[tuple[list[dict[str, Any]], list[dict[str, Any]]]]:
    """Batches of the drawers and the documents that the rule changes."""

    def changed(pieces: list[tuple[int, str]]) -> list[dict[str, Any]]:
        pairs = zip(pieces, rule([text for _, text in pieces]), strict=True)
        return [{"row": row, "text": new, "hash": _hash(new)} for (row, old), new in pairs if new != old]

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
        yield [new for row, _, text in entries_of(db, rows) for new in changed([(row, text)])], []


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
