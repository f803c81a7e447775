"""The word index: tsvectors under GIN.

They are written out here, with the stems that SQLite would give. The server's own parser depends on
its locale, and is slower.
"""

from collections.abc import Iterator, Sequence

from memcastle.model.queries import Match, Phrase
from memcastle.model.stems import stem
from memcastle.model.terms import words
from memcastle.model.weights import DRAWER_WEIGHT_SQL
from memcastle.palace.sql.dialect import Condition, IndexedText, Session

_WORDS_PER_ROW, _OVERLAP = 2_000, 16
_LONGEST_WORD = 100
_PLACES = [f":{place} " for place in range(1, _WORDS_PER_ROW + _OVERLAP + 1)]
_SPARE = 8
# First by the rarity of the phrases that each has, which the index alone can tell; then the best of
# those by how often, which means reading their tsvectors.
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
        FROM covered JOIN drawer_details d ON d.row = drawer WHERE {{}}
        ORDER BY weight * {DRAWER_WEIGHT_SQL} DESC, d.row DESC
        LIMIT {_SPARE} * :limit::bigint
    )
    SELECT row, content_hash FROM likely
    ORDER BY boost * weight * (
        SELECT sqrt(max(ts_rank(terms, :any::tsquery, 1))) FROM words WHERE drawer = likely.row
    ) DESC, row LIMIT :limit
"""


class GinIndex:
    def add(self, db: Session, entries: Sequence[IndexedText]) -> None:
        rows = [(row, terms) for row, title, text in entries for terms in _tsvectors(f"{title or ''} {text}")]
        db.insert("words", ("drawer", "terms"), rows)

    def remove(self, db: Session, rows: Sequence[int]) -> None:
        db.run("DELETE FROM words WHERE drawer IN :rows", rows=rows)

    def count(self, db: Session, phrase: Phrase) -> int:
        sql = "SELECT count(DISTINCT drawer) FROM words WHERE terms @@ :query::tsquery"
        return int(db.value(sql, query=_tsquery(phrase)))

    def best(
        self, db: Session, match: Match, weights: Sequence[float], where: Condition, limit: int
    ) -> list[tuple[int, bytes]]:
        queries = [*map(_tsquery, (*match.required, *match.optional))]
        db.run("SET LOCAL enable_seqscan = off")  # The planner knows nothing of what `terms` costs to read.
        return db.rows(
            _BEST.format(where.sql),
            queries=queries,
            weights=[*map(float, weights)],
            required=[str(at < len(match.required)) for at in range(len(queries))],
            needed=len(match.required),
            any=" | ".join(f"({query})" for query in queries),
            limit=limit,
            **where.values,
        )

    def reset(self, db: Session) -> None:
        db.run("TRUNCATE words")


def _stems(terms: list[str]) -> list[str]:
    """They are letters, digits and marks, so none needs quoting."""
    found = [*map(stem, terms)]
    is_short = max(map(len, found), default=0) <= _LONGEST_WORD
    return found if is_short else [term[:_LONGEST_WORD] for term in found]


def _tsvectors(text: str) -> Iterator[str]:
    terms = _stems(words(text))
    for start in range(0, max(len(terms), 1), _WORDS_PER_ROW):
        some = terms[start : start + len(_PLACES)]
        parts = [""] * (2 * len(some))
        parts[::2], parts[1::2] = some, _PLACES[: len(some)]
        yield "".join(parts)


def _tsquery(phrase: Phrase) -> str:
    return " <-> ".join(f"'{term}'" for term in _stems(phrase.terms)) + ":*" * phrase.prefix
