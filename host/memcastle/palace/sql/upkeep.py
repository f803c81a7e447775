"""Check and rebuild all that is derived from the texts."""

from collections.abc import Iterator
from typing import Any

from memcastle.model import limits
from memcastle.model.errors import StoreFailed
from memcastle.model.status import Finding
from memcastle.model.text import count
from memcastle.palace.sql import rewriting
from memcastle.palace.sql.dialect import PALACE, Part, Session, batches, reads, writes
from memcastle.palace.sql.erasure import SqlErasure
from memcastle.palace.sql.rewriting import Rule
from memcastle.palace.sql.rows import mark_for_refetch
from memcastle.palace.sql.texts import stored_hash, texts_of
from memcastle.palace.sql.vectors import unembed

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
        mark_for_refetch(db, db.column(theirs, rows=[each["row"] for each in wrong]))
        for rows in batches(db.column("SELECT row FROM drawers ORDER BY row"), _BATCH):
            self._database.words.add(db, texts_of(db, rows))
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
        return rewriting.count_rewrites(db, rule)

    @writes
    def _rewrite(self, db: Session, rule: Rule) -> int:
        return rewriting.rewrite(db, rule)


def _badly_embedded(db: Session) -> list[int]:
    return db.column(_BADLY_EMBEDDED, zeros=bytes(limits.DIMENSIONS))


def _wrong_hashes(db: Session) -> Iterator[dict[str, Any]]:
    for rows in batches(db.column("SELECT row FROM drawers"), _BATCH):
        for row, stored, text in db.rows(_HASHED, rows=rows):
            if (hash := stored_hash(_LOST if text is None else text)) != stored:
                yield {"row": row, "hash": hash}
