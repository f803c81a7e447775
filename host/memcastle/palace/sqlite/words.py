"""The word index: an FTS5 table, by `drawers.row`. It holds no copy of the text."""

from collections.abc import Sequence

from memcastle.model.queries import Match, Phrase
from memcastle.model.terms import index_text
from memcastle.model.weights import DRAWER_WEIGHT_SQL, TITLE_WEIGHT
from memcastle.palace.sql.dialect import Condition, IndexedText, Session
from memcastle.palace.sql.rows import as_json

# One statement, so that other threads run meanwhile.
_ADD = """
    INSERT INTO words (rowid, title, content)
    SELECT drawer, value ->> 1, coalesce(value ->> 2, content)
    FROM json_each(:entries) CROSS JOIN texts ON drawer = value ->> 0
"""
_SCORED = f"SELECT rowid, -bm25(words, {TITLE_WEIGHT}, 1.0) AS score FROM words WHERE words MATCH :match"
_SPARE = 4
# A damaged virtual table cannot be dropped, so its line is taken out of the schema.
_DROP = """
    PRAGMA writable_schema = ON;
    DELETE FROM sqlite_schema WHERE name = 'words';
    PRAGMA writable_schema = RESET;
"""
_CREATE = """
    CREATE VIRTUAL TABLE words USING fts5 (
        title, content,
        content = '', contentless_delete = 1,
        tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
    );
    INSERT INTO words (words, rank) VALUES ('hashsize', 8388608), ('automerge', 16), ('crisismerge', 32);
"""


class Fts5Index:
    def add(self, db: Session, entries: Sequence[IndexedText]) -> None:
        rows = [
            (row, index_text(title or ""), None if (terms := index_text(text)) == text else terms)
            for row, title, text in entries
        ]
        if rows:
            db.run(_ADD, entries=as_json(rows))

    def remove(self, db: Session, rows: Sequence[int]) -> None:
        db.many("DELETE FROM words WHERE rowid = :row", [{"row": row} for row in rows])

    def count(self, db: Session, phrase: Phrase) -> int:
        return int(db.value("SELECT count(*) FROM words WHERE words MATCH :match", match=_quoted(phrase)))

    def best(
        self, db: Session, match: Match, weights: Sequence[float], where: Condition, limit: int
    ) -> list[tuple[int, bytes]]:
        def among(scored: str) -> list[tuple[int, bytes]]:
            sql = f"""
                SELECT d.row, d.content_hash FROM ({scored}) s CROSS JOIN drawer_details d ON d.row = s.rowid
                WHERE {where.sql}
                ORDER BY s.score * {DRAWER_WEIGHT_SQL} DESC, d.row LIMIT :limit
            """
            return db.rows(sql, match=_fts(match), limit=limit, **where.values)

        # Looking every match up costs as much as scoring it, and the best few will usually do.
        if where.is_broad and len(found := among(f"{_SCORED} ORDER BY 2 DESC LIMIT {_SPARE} * :limit")) == limit:
            return found
        return among(_SCORED)

    def reset(self, db: Session) -> None:
        db.run(_DROP)
        for table in ("data", "idx", "docsize", "config"):
            db.run(f"DROP TABLE IF EXISTS words_{table}")
        db.run(_CREATE)


def _fts(match: Match) -> str:
    """Each phrase is a quoted string, so nothing that a user types is an operator."""
    required = [_quoted(phrase) for phrase in match.required]
    if not match.optional:
        return " AND ".join(required)
    # Repeating a required phrase makes the others optional, while they still add to the score.
    either = " OR ".join([*required[:1], *map(_quoted, match.optional)])
    return " AND ".join([*required, f"({either})"])


def _quoted(phrase: Phrase) -> str:
    return '"' + phrase.words.replace('"', '""') + ('"*' if phrase.prefix else '"')
