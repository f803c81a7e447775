"""Index words in SQLite, with an FTS5 table whose rowids are drawers' rows. It holds no copy of the text."""

from collections.abc import Sequence

from memcastle.model.queries import Match, Phrase
from memcastle.model.terms import index_text
from memcastle.model.weights import TITLE_WEIGHT
from memcastle.palace.sql.candidates import ScoredMatches, best_matches
from memcastle.palace.sql.dialect import Condition, IndexedText, Session
from memcastle.palace.sql.rows import as_json

# Index a JSON list of `[row, title, terms]`. Where `terms` is null, the stored text is indexed as it is.
# It is one statement, so that other threads run meanwhile.
_ADD = """
    INSERT INTO words (rowid, title, content)
    SELECT d.row, value ->> 1, coalesce(value ->> 2, content)
    FROM json_each(:entries) CROSS JOIN drawers d ON d.row = value ->> 0
    CROSS JOIN texts ON drawer = coalesce(d.text_holder, d.row)
"""

# Every match with its score, which is higher for a better one.
_SCORED = f"SELECT rowid AS entry, -bm25(words, {TITLE_WEIGHT}, 1.0) AS score FROM words WHERE words MATCH :match"

# SQLite has no `WITH TIES`, and storing every score to find the ties would double the time. So they are looked for
# among so many times more leaders. Those that tie for last among the leaders are dropped, since some may be missing.
_LEADERS_FACTOR = 8
_KEEP_TOP = f"""
    WITH leaders AS MATERIALIZED (SELECT entry, score FROM weighted ORDER BY 2 DESC LIMIT {_LEADERS_FACTOR} * :top)
    SELECT entry, score FROM leaders
    WHERE score >= (SELECT min(score) FROM (SELECT score FROM leaders ORDER BY score DESC LIMIT :top))
        AND score > (SELECT min(score) FROM leaders)
"""

# A damaged virtual table cannot be dropped, so its line is taken out of the schema.
_DROP = """
    PRAGMA writable_schema = ON;
    DELETE FROM sqlite_schema WHERE name = 'words';
    PRAGMA writable_schema = RESET;
"""
_SHADOW_TABLES = ("words_data", "words_idx", "words_docsize", "words_config")

# The table as the migrations leave it.
_CREATE = """
    CREATE VIRTUAL TABLE words USING fts5 (
        title, content,
        content = '', contentless_delete = 1,
        tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
    );
    INSERT INTO words (words, rank) VALUES ('hashsize', 8388608), ('automerge', 16), ('crisismerge', 32);
"""


class Fts5Index:
    """The `WordIndex` of SQLite."""

    def add(self, db: Session, entries: Sequence[IndexedText]) -> None:
        rows = []
        for row, title, text in entries:
            terms = index_text(text)
            # Most texts are indexed as they are, and need not be sent to SQLite a second time.
            rows.append((row, index_text(title or ""), None if terms == text else terms))
        if rows:
            db.run(_ADD, entries=as_json(rows))

    def remove(self, db: Session, rows: Sequence[int]) -> None:
        db.run_many("DELETE FROM words WHERE rowid = :row", [{"row": row} for row in rows])

    def count(self, db: Session, phrase: Phrase) -> int:
        return int(db.value("SELECT count(*) FROM words WHERE words MATCH :match", match=_quoted(phrase)))

    def best(
        self, db: Session, match: Match, weights: Sequence[float], where: Condition, limit: int
    ) -> list[tuple[int, bytes]]:
        matches = ScoredMatches(_SCORED, _KEEP_TOP, {"match": _fts_query(match)})
        return best_matches(db, matches, where, limit)

    def reset(self, db: Session) -> None:
        db.run(_DROP)
        for table in _SHADOW_TABLES:
            db.run(f"DROP TABLE IF EXISTS {table}")
        db.run(_CREATE)


def _fts_query(match: Match) -> str:
    """Return the FTS5 query for a match."""
    required = [_quoted(phrase) for phrase in match.required]
    optional = [_quoted(phrase) for phrase in match.optional]
    if not optional:
        return " AND ".join(required)
    # Repeating a required phrase makes the others optional, while they still add to the score.
    any_of = " OR ".join(required[:1] + optional)
    return " AND ".join([*required, f"({any_of})"])


def _quoted(phrase: Phrase) -> str:
    """Return a phrase as a quoted FTS5 string, so that nothing that a user types is an operator."""
    escaped = phrase.words.replace('"', '""')
    return f'"{escaped}"*' if phrase.prefix else f'"{escaped}"'
