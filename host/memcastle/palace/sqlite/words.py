"""Index words in SQLite, with an FTS5 table whose rowids are drawers' rows. It holds no copy of the text."""

from collections.abc import Sequence
from pathlib import Path

from memcastle.model.folding import fold_letters, folded_text
from memcastle.model.queries import Match, Phrase
from memcastle.model.weights import TITLE_WEIGHT
from memcastle.palace.sql.bm25 import idf_of
from memcastle.palace.sql.candidates import ScoredMatches, best_matches
from memcastle.palace.sql.dialect import Condition, IndexedText, Session
from memcastle.palace.sql.narrowing import highest_row
from memcastle.palace.sql.rows import as_json
from memcastle.palace.sqlite.few_entries import score_entries
from memcastle.palace.sqlite.session import SqliteSession

# Index a JSON list of `[row, title, terms, name parts]`. Where `terms` is null, the stored text is indexed as it is.
# It is one statement, so that other threads run meanwhile.
_ADD = """
    INSERT INTO words (rowid, title, content, name_parts)
    SELECT d.row, value ->> 1, coalesce(value ->> 2, content), value ->> 3
    FROM json_each(:entries) CROSS JOIN drawers d ON d.row = value ->> 0
    CROSS JOIN texts ON drawer = coalesce(d.text_holder, d.row)
"""

# Every match with its score, which is higher for a better one.
_SCORED = f"SELECT rowid AS entry, -bm25(words, {TITLE_WEIGHT}) AS score FROM words WHERE words MATCH :match"

# If a filter leaves less than one entry in so many, `few_entries.py` is quicker. Its scores come back as a JSON list.
_ROWS_PER_FEW_ENTRY = 500
_SCORED_ALREADY = "SELECT value ->> 0 AS entry, value ->> 1 AS score FROM json_each(:scores)"

# SQLite has no `WITH TIES`, and storing every score to find the ties would double the time. So they are looked for
# among so many times more leaders. Those that tie for last among the leaders are dropped, since some may be missing.
_LEADERS_FACTOR = 8
_KEEP_TOP = f"""
    WITH leaders AS MATERIALIZED (SELECT entry, score FROM weighted ORDER BY 2 DESC LIMIT {_LEADERS_FACTOR} * :top)
    SELECT entry, score FROM leaders
    WHERE score >= (SELECT min(score) FROM (SELECT score FROM leaders ORDER BY score DESC LIMIT :top))
        AND score > (SELECT min(score) FROM leaders)
"""

# Those of a JSON list of quoted phrases that any drawer has, by their places in the list.
_PRESENT = "SELECT key FROM json_each(:phrases) WHERE EXISTS (SELECT 1 FROM words WHERE words MATCH value)"

CREATION_SCRIPT = Path(__file__).parent / "migrations" / "0005_terms.sql"
"""The last migration that replaces the table, whatever state it is in, with an empty one."""


class Fts5Index:
    """The `WordIndex` of SQLite."""

    def add(self, db: Session, entries: Sequence[IndexedText]) -> None:
        rows = []
        for entry in entries:
            title = folded_text(entry.title or "")
            terms = folded_text(entry.text)
            parts = " ".join(entry.all_name_parts())
            # Most texts are indexed as they are, and need not be sent to SQLite a second time.
            rows.append((entry.row, title, None if terms == entry.text else terms, parts))
        if rows:
            db.run(_ADD, entries=as_json(rows))

    def remove(self, db: Session, rows: Sequence[int]) -> None:
        db.run_many("DELETE FROM words WHERE rowid = :row", [{"row": row} for row in rows])

    def count(self, db: Session, phrase: Phrase) -> int:
        return int(db.value("SELECT count(*) FROM words WHERE words MATCH :match", match=_quoted(phrase)))

    def present(self, db: Session, phrases: Sequence[Phrase]) -> list[Phrase]:
        places = db.column(_PRESENT, phrases=as_json([_quoted(phrase) for phrase in phrases]))
        return [phrases[place] for place in places]

    def best(
        self, db: Session, match: Match, weights: Sequence[float], where: Condition, limit: int
    ) -> list[tuple[int, bytes]]:
        query = _fts_query(match)
        if where.entries and len(where.entries) * _ROWS_PER_FEW_ENTRY < highest_row(db):
            assert isinstance(db, SqliteSession)
            scores = score_entries(db, query, _idfs(match, weights), where.entries)
            matches = ScoredMatches(_SCORED_ALREADY, _KEEP_TOP, {"scores": as_json(scores)})
        else:
            matches = ScoredMatches(_SCORED, _KEEP_TOP, {"match": query})
        return best_matches(db, matches, where, limit)

    def reset(self, db: Session) -> None:
        db.run(CREATION_SCRIPT.read_text(encoding="utf-8"))


def _fts_query(match: Match) -> str:
    """Return the FTS5 query for a match."""
    required = [_quoted(phrase) for phrase in match.required]
    optional = [_quoted(phrase) for phrase in match.optional]
    if not optional:
        return " AND ".join(required)
    # Repeating a required phrase makes the others optional, while they still add to the score.
    any_of = " OR ".join(required[:1] + optional)
    return " AND ".join([*required, f"({any_of})"])


def _idfs(match: Match, weights: Sequence[float]) -> list[float]:
    """Return an IDF for each phrase of `_fts_query`, in its order."""
    idfs = [idf_of(weight) for weight in weights]
    if match.required and match.optional:
        idfs.insert(len(match.required), idfs[0])
    return idfs


def _quoted(phrase: Phrase) -> str:
    """Return a phrase as a quoted FTS5 string, so that nothing that a user types is an operator."""
    escaped = fold_letters(phrase.words).replace('"', '""')
    return f'"{escaped}"*' if phrase.prefix else f'"{escaped}"'
