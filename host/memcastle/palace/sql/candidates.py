"""Choose the best of the matches that a word index has scored, in the same way in both databases.

Both indexes score by BM25 as SQLite's FTS5 defines it, so the same drawers give the same candidates.
"""

from typing import Any, NamedTuple

from memcastle.model.weights import DRAWER_WEIGHT_SQL
from memcastle.palace.sql.dialect import Condition, Session

# Before the filter is applied, so many times the limit are kept.
_OVERFETCH = 4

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


def best_matches(db: Session, matches: ScoredMatches, where: Condition, limit: int) -> list[tuple[int, bytes]]:
    """Return the row and content hash of the best matches that meet the condition, best first."""
    weighted = _WEIGHTED.format(scored=matches.scored)

    def best_among(kept: str) -> list[tuple[int, bytes]]:
        sql = _BEST.format(weighted=weighted, kept=kept, passes_filter=where.sql)
        return db.rows(sql, limit=limit, top=_OVERFETCH * limit, **matches.values, **where.values)

    # Looking every match up costs as much as scoring it. If enough of the best few pass, no other can be better.
    if where.is_broad:
        found = best_among(matches.keep_top)
        if len(found) == limit:
            return found
    return best_among(_KEEP_ALL)
