"""Check and rebuild all that is derived from the texts."""

from collections.abc import Callable, Iterator
from typing import Any

from memcastle.model.errors import StoreFailed
from memcastle.model.status import Finding
from memcastle.model.text import count
from memcastle.palace.sql import rewriting
from memcastle.palace.sql.derived import DERIVED
from memcastle.palace.sql.dialect import PALACE, Part, Session, batches, reads, writes
from memcastle.palace.sql.erasure import SqlErasure
from memcastle.palace.sql.rewriting import Rule
from memcastle.palace.sql.rows import mark_for_refetch
from memcastle.palace.sql.texts import stored_hash

_BATCH, _NAMED = 500, 20
_REPAIR = "Run `memcastle repair --apply`."
_LOST = "[lost]"
_DANGLING = """
    SELECT count(*), count(*) - count(target.row) FROM links l JOIN documents o ON o.row = l.document
    LEFT JOIN documents target ON target.collection = o.collection AND target.id = l.target
"""
_HASHED = "SELECT row, content_hash, content FROM drawers LEFT JOIN texts ON drawer = row WHERE row IN :rows"


class SqlUpkeep(Part):
    """Audit, repair and redact the palace."""

    def audit(self) -> list[Finding]:
        problems = self._database.faults()  # What the database's own checks find stands, and is not looked for again.
        findings = [
            _finding("storage", problems.get("storage"), "the database is sound"),
            _finding("hashes", self._check(_find_damaged_texts), "every text has its hash"),
        ]
        for derived in DERIVED:
            problem = problems.get(derived.name) or self._check(derived.find_problem)
            findings.append(_finding(derived.name, problem, derived.sound))
        if "storage" not in problems:
            findings.append(Finding("palace", "links", "ok", self._links()))
        return findings

    def _check(self, find_problem: Callable[[Session], str | None]) -> str | None:
        """Run one check in a transaction of its own. If it cannot read what it checks, that is the problem."""
        try:
            return self._read(find_problem)
        except StoreFailed as error:
            return error.message

    @reads
    def _read(self, db: Session, find_problem: Callable[[Session], str | None]) -> str | None:
        return find_problem(db)

    @reads
    def _links(self, db: Session) -> str:
        links, dangling = db.rows(_DANGLING)[0]
        return f"{count(links, 'link')}, {dangling:,} to what has not been mined"

    @writes
    def rebuild(self, db: Session) -> None:
        db.lock(PALACE)
        for derived in DERIVED:
            derived.prepare_rebuild(db)
        self._database.reindex(db)
        damaged = _accept_damaged_texts(db)
        for derived in DERIVED:
            derived.rebuild(db, damaged=damaged)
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


def _finding(check: str, problem: str | None, sound: str) -> Finding:
    if problem:
        return Finding("palace", check, "error", problem, _REPAIR)
    return Finding("palace", check, "ok", sound)


def _find_damaged_texts(db: Session) -> str | None:
    rows = [wrong["row"] for wrong in _wrong_hashes(db)]
    if not rows:
        return None
    ids = db.column("SELECT id FROM drawers WHERE row IN :rows", rows=rows[:_NAMED])
    return f"the text of {count(len(rows), 'drawer')} may be damaged: {', '.join(ids)}"


def _accept_damaged_texts(db: Session) -> list[int]:
    """Give each damaged or lost text a hash that fits it, and have it mined again. Returns the drawers' rows."""
    wrong = list(_wrong_hashes(db))
    db.many("UPDATE drawers SET content_hash = :hash WHERE row = :row", wrong)
    db.run(
        f"""INSERT INTO texts SELECT row, '{_LOST}' FROM drawers
        WHERE NOT EXISTS (SELECT 1 FROM texts WHERE drawer = row)"""
    )
    rows = [drawer["row"] for drawer in wrong]
    documents = db.column("SELECT document FROM drawers WHERE row IN :rows AND document IS NOT NULL", rows=rows)
    mark_for_refetch(db, documents)
    return rows


def _wrong_hashes(db: Session) -> Iterator[dict[str, Any]]:
    for rows in batches(db.column("SELECT row FROM drawers"), _BATCH):
        for row, stored, text in db.rows(_HASHED, rows=rows):
            if (hash := stored_hash(_LOST if text is None else text)) != stored:
                yield {"row": row, "hash": hash}
