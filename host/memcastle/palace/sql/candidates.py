"""Choose the best of the matches that a word index has scored, in the same way in both databases.

Both indexes score by BM25 as SQLite's FTS5 defines it, so the same drawers give the same candidates.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from memcastle.model.queries import Filter
from memcastle.model.weights import DRAWER_WEIGHT_SQL
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.narrowing import few_drawers, highest_row

# Before the filter is applied, so many times the limit are kept.
_OVERFETCH = 4

# A filter's drawers are looked up first if there are so many matches for each of them, and they are not too many.
_MATCHES_PER_LOOKUP = 8
_MAX_LOOKED_UP = 20_000

_ENTRIES = "SELECT DISTINCT coalesce(index_holder, row) FROM drawers WHERE row IN :rows"

# SQLite skips to the range. The `+` keeps it from searching anew for each entry.
_SCORED_ENTRIES = """
    SELECT entry, score FROM ({scored}) every_match
    WHERE entry BETWEEN :first_entry AND :last_entry AND +entry IN :entries
"""

# The scores, multiplied by `drawer_weight`. That comes before any cut, or a cut could lose a note.
_WEIGHTED = f"""
    SELECT row AS entry, score * {DRAWER_WEIGHT_SQL} AS score
    FROM (SELECT entry AS row, score FROM ({{scored}}) scored) d
"""

# The best drawers that pass a filter, among those that hold or share the entries in `kept`. Different texts that tie
# go by their hashes, which are the same in every palace, in whatever order it was filled. Of equal texts, the oldest
# comes first.
_BEST = """
    WITH weighted AS ({weighted}), kept AS MATERIALIZED ({kept})
    SELECT row, content_hash FROM (
        SELECT score, d.row, d.content_hash, d.created_at, d.uri
        FROM kept CROSS JOIN drawer_details d ON d.row = entry WHERE {passes_filter}
        UNION ALL
        SELECT score, d.row, d.content_hash, d.created_at, d.uri
        FROM kept CROSS JOIN drawers sharer ON sharer.index_holder = entry
        CROSS JOIN drawer_details d ON d.row = sharer.row WHERE {passes_filter}
    ) found ORDER BY score DESC, content_hash, created_at, uri NULLS FIRST, row LIMIT :limit
"""
_KEEP_ALL = "SELECT entry, score FROM weighted"


class ScoredMatches(NamedTuple):
    """The statements by which one database scores the matches of a search."""

    scored: str
    """Selects each matching `entry`, which is a drawer's row, with its `score`. Higher is better."""
    keep_top: str
    """Selects about the `:top` best rows of the table `weighted`. Of rows that tie, it selects all or none."""
    values: dict[str, Any]


def search_condition(db: Session, where: Filter, weights: Sequence[float]) -> Condition:
    """Return a filter's condition. If it leaves few drawers, that has their entries, and no others need be scored."""
    allowed = condition(db, where)
    if allowed.is_broad:
        return allowed
    # A phrase's weight is about the logarithm of how many drawers there are for each one that has it.
    likely_matches = highest_row(db) * sum(math.exp(-weight) for weight in weights)
    rows = few_drawers(db, where, min(math.ceil(likely_matches / _MATCHES_PER_LOOKUP), _MAX_LOOKED_UP))
    if rows is None:
        return allowed
    return allowed._replace(entries=db.column(_ENTRIES, rows=rows))


def best_matches(db: Session, matches: ScoredMatches, where: Condition, limit: int) -> list[tuple[int, bytes]]:
    """Return the row and content hash of the best matches that meet the condition, best first."""
    scored = matches.scored
    values = matches.values | where.values
    if where.entries is not None:
        if not where.entries:
            return []
        scored = _SCORED_ENTRIES.format(scored=scored)
        values |= {"entries": where.entries, "first_entry": min(where.entries), "last_entry": max(where.entries)}
    weighted = _WEIGHTED.format(scored=scored)

    def best_among(kept: str) -> list[tuple[int, bytes]]:
        sql = _BEST.format(weighted=weighted, kept=kept, passes_filter=where.sql)
        return db.rows(sql, limit=limit, top=_OVERFETCH * limit, **values)

    # Looking every match up costs as much as scoring it. If enough of the best few pass, no other can be better.
    if where.is_broad:
        found = best_among(matches.keep_top)
        if len(found) == limit:
            return found
    return best_among(_KEEP_ALL)
