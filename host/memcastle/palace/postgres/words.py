"""Index words in PostgreSQL, as tsvectors under a GIN index.

The tsvectors are written out here, with the stems that SQLite would give. The server's own parser depends on
its locale, and is slower.
"""

from collections.abc import Iterator, Sequence

from memcastle.model.queries import Match, Phrase
from memcastle.model.stems import stem
from memcastle.model.terms import words
from memcastle.model.weights import DRAWER_WEIGHT_SQL
from memcastle.palace.sql.dialect import Condition, IndexedText, Session

# A tsvector can number only so many words, so a long drawer has several. They overlap for the sake of phrases.
_WORDS_PER_ROW = 2_000
_OVERLAP_WORDS = 16
_MAX_WORD_CHARS = 100

# What follows each word in a tsvector: ":1 ", ":2 " and so on.
_POSITION_SUFFIXES = [f":{position} " for position in range(1, _WORDS_PER_ROW + _OVERLAP_WORDS + 1)]

# So many times the limit are ranked a second time.
_OVERFETCH = 8

# The best matches, in two rounds. `covered` has the drawers with every required phrase, and `likely` the best of them
# by the rarity of the phrases that each has, which the index alone can tell. Those are then ranked by how often they
# have the phrases, which means reading their tsvectors.
_BEST = f"""
    WITH asked AS (
        SELECT * FROM unnest(:queries::text[]::tsquery[], :weights::float8[], :required::boolean[])
            AS asked (query, weight, is_required)
    ), covered AS (
        SELECT drawer, sum(weight) AS weight FROM asked,
            LATERAL (SELECT DISTINCT drawer FROM words WHERE terms @@ query) found
        GROUP BY drawer HAVING count(*) FILTER (WHERE is_required) = :needed
    ), likely AS (
        SELECT d.row, d.content_hash, weight, {DRAWER_WEIGHT_SQL} AS boost
        FROM covered JOIN drawer_details d ON d.row = drawer WHERE {{passes_filter}}
        ORDER BY weight * {DRAWER_WEIGHT_SQL} DESC, d.row DESC
        LIMIT {_OVERFETCH} * :limit::bigint
    )
    SELECT row, content_hash FROM likely
    ORDER BY boost * weight * (
        SELECT sqrt(max(ts_rank(terms, :any::tsquery, 1))) FROM words WHERE drawer = likely.row
    ) DESC, row LIMIT :limit
"""


class GinIndex:
    """The `WordIndex` of PostgreSQL."""

    def add(self, db: Session, entries: Sequence[IndexedText]) -> None:
        rows = []
        for row, title, text in entries:
            for tsvector in _tsvectors(f"{title or ''} {text}"):
                rows.append((row, tsvector))
        db.insert("words", ("drawer", "terms"), rows)

    def remove(self, db: Session, rows: Sequence[int]) -> None:
        db.run("DELETE FROM words WHERE drawer IN :rows", rows=rows)

    def count(self, db: Session, phrase: Phrase) -> int:
        sql = "SELECT count(DISTINCT drawer) FROM words WHERE terms @@ :query::tsquery"
        return int(db.value(sql, query=_tsquery(phrase)))

    def best(
        self, db: Session, match: Match, weights: Sequence[float], where: Condition, limit: int
    ) -> list[tuple[int, bytes]]:
        queries = [_tsquery(phrase) for phrase in (*match.required, *match.optional)]
        # These are texts, which the statement casts to booleans.
        is_required = ["True"] * len(match.required) + ["False"] * len(match.optional)
        db.run("SET LOCAL enable_seqscan = off")  # The planner knows nothing of what `terms` costs to read.
        return db.rows(
            _BEST.format(passes_filter=where.sql),
            queries=queries,
            weights=[float(weight) for weight in weights],
            required=is_required,
            needed=len(match.required),
            any=" | ".join(f"({query})" for query in queries),
            limit=limit,
            **where.values,
        )

    def reset(self, db: Session) -> None:
        db.run("TRUNCATE words")


def _stems(terms: list[str]) -> list[str]:
    """Return the terms' stems, cut to `_MAX_WORD_CHARS`. They are letters, digits and marks, so none needs quoting."""
    # This runs over every word that is mined: `map` keeps the loops in C, and the list is copied only if it must be.
    stems = list(map(stem, terms))
    if max(map(len, stems), default=0) <= _MAX_WORD_CHARS:
        return stems
    return [term[:_MAX_WORD_CHARS] for term in stems]


def _tsvectors(text: str) -> Iterator[str]:
    """Yield a text's tsvectors, such as `red:1 fox:2 `. A text without words has one that is empty."""
    stems = _stems(words(text))
    for start in range(0, max(len(stems), 1), _WORDS_PER_ROW):
        window = stems[start : start + _WORDS_PER_ROW + _OVERLAP_WORDS]
        # Slices interleave the words and their positions without a step of Python for each word.
        parts = [""] * (2 * len(window))
        parts[::2] = window
        parts[1::2] = _POSITION_SUFFIXES[: len(window)]
        yield "".join(parts)


def _tsquery(phrase: Phrase) -> str:
    """Return the tsquery that matches a phrase's words next to each other, such as `'red' <-> 'fox'`."""
    query = " <-> ".join(f"'{term}'" for term in _stems(phrase.terms))
    return f"{query}:*" if phrase.prefix else query
