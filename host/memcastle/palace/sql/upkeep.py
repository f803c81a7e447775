"""Check and rebuild all that is derived from the texts."""

from collections.abc import Callable

from memcastle.model.errors import StoreFailed
from memcastle.model.events import Observer
from memcastle.model.status import Finding
from memcastle.model.text import count
from memcastle.palace.sql import rewriting
from memcastle.palace.sql.derived import DERIVED
from memcastle.palace.sql.dialect import PALACE_LOCK, Part, Session, batches, reads, writes
from memcastle.palace.sql.rewriting import Rule
from memcastle.palace.sql.rows import mark_for_refetch
from memcastle.palace.sql.scrubbing import SqlScrubbing
from memcastle.palace.sql.texts import stored_hash

_BATCH_SIZE = 500
_MAX_IDS_SHOWN = 20
_REPAIR_HELP = "Run `memcastle repair --apply`."
_LOST_TEXT = "[lost]"

# The number of links, and of those whose target is not in the palace.
_COUNT_LINKS = """
    SELECT count(*), count(*) FILTER (WHERE target.row IS NULL AND NOT EXISTS (
        SELECT 1 FROM links a CROSS JOIN documents named ON named.row = a.document
        WHERE a.target = l.target AND a.kind = 'alias' AND named.collection = o.collection))
    FROM links l JOIN documents o ON o.row = l.document
    LEFT JOIN documents target ON target.collection = o.collection AND target.id = l.target
    WHERE l.kind != 'alias'
"""

# The hash and the text of some drawers. A text that is lost is NULL.
_HASHES_AND_TEXTS = """
    SELECT row, content_hash, content FROM drawers LEFT JOIN texts ON drawer = coalesce(text_holder, row)
    WHERE row IN :rows
"""

# Give a placeholder of its own to each drawer that has no text.
_DETACH_FROM_LOST_TEXTS = """
    UPDATE drawers SET text_holder = NULL
    WHERE text_holder IS NOT NULL AND NOT EXISTS (SELECT 1 FROM texts WHERE drawer = text_holder)
"""
_FILL_LOST_TEXTS = f"""
    INSERT INTO texts SELECT row, '{_LOST_TEXT}' FROM drawers
    WHERE text_holder IS NULL AND NOT EXISTS (SELECT 1 FROM texts WHERE drawer = row)
"""


class SqlUpkeep(Part):
    """The `Upkeep` part of the backend protocol, which audits, repairs and redacts the palace."""

    def audit(self) -> list[Finding]:
        # What the database's own checks find stands, and is not looked for again.
        problems = self._database.check_integrity()
        findings = [
            _finding("storage", problems.get("storage"), "the database is sound"),
            _finding("hashes", self._check(_find_damaged_texts), "every text has its hash"),
        ]
        for derived in DERIVED:
            problem = problems.get(derived.name) or self._check(derived.find_problem)
            findings.append(_finding(derived.name, problem, derived.sound))
        if "storage" not in problems:
            findings.append(Finding("palace", "links", "ok", self._describe_links()))
        return findings

    def _check(self, find_problem: Callable[[Session], str | None]) -> str | None:
        """Run one check in a transaction of its own. If it cannot read what it checks, that is the problem."""
        try:
            return self._check_in_transaction(find_problem)
        except StoreFailed as error:
            return error.message

    @reads
    def _check_in_transaction(self, db: Session, find_problem: Callable[[Session], str | None]) -> str | None:
        return find_problem(db)

    @reads
    def _describe_links(self, db: Session) -> str:
        links, dangling = db.rows(_COUNT_LINKS)[0]
        return f"{count(links, 'link')}, {dangling:,} to what has not been mined"

    @writes
    def rebuild(self, db: Session) -> None:
        db.lock(PALACE_LOCK)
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
        SqlScrubbing(self._database).finish(Observer())
        return changed

    @reads
    def _count_rewrites(self, db: Session, rule: Rule) -> int:
        return rewriting.count_rewrites(db, rule)

    @writes
    def _rewrite(self, db: Session, rule: Rule) -> int:
        return rewriting.rewrite(db, rule)


def _finding(check: str, problem: str | None, sound: str) -> Finding:
    """Return an error if there is a problem, or else a finding that says `sound`."""
    if problem:
        return Finding("palace", check, "error", problem, _REPAIR_HELP)
    return Finding("palace", check, "ok", sound)


def _find_damaged_texts(db: Session) -> str | None:
    """Describe the drawers whose texts do not match their hashes, if there are any."""
    rows = list(_mismatched_hashes(db))
    if not rows:
        return None
    ids = db.column("SELECT id FROM drawers WHERE row IN :rows", rows=rows[:_MAX_IDS_SHOWN])
    return f"the text of {count(len(rows), 'drawer')} may be damaged: {', '.join(ids)}"


def _accept_damaged_texts(db: Session) -> list[int]:
    """Give each damaged or lost text a hash that fits it, and have it mined again. Return the drawers' rows."""
    hashes = _mismatched_hashes(db)
    updates = [{"row": row, "hash": actual_hash} for row, actual_hash in hashes.items()]
    db.run_many("UPDATE drawers SET content_hash = :hash WHERE row = :row", updates)
    db.run(_DETACH_FROM_LOST_TEXTS)
    db.run(_FILL_LOST_TEXTS)
    rows = list(hashes)
    documents = db.column("SELECT document FROM drawers WHERE row IN :rows AND document IS NOT NULL", rows=rows)
    mark_for_refetch(db, documents)
    return rows


def _mismatched_hashes(db: Session) -> dict[int, bytes]:
    """Return, by drawer row, the actual hash of each text that is recorded with another."""
    mismatched = {}
    for rows in batches(db.column("SELECT row FROM drawers"), _BATCH_SIZE):
        for row, recorded_hash, text in db.rows(_HASHES_AND_TEXTS, rows=rows):
            actual_hash = stored_hash(_LOST_TEXT if text is None else text)
            if actual_hash != recorded_hash:
                mismatched[row] = actual_hash
    return mismatched
