"""Find drawers by their words."""

from collections.abc import Sequence

from memcastle.model.drawers import Drawer
from memcastle.model.queries import Filter, Match, Phrase, unique_by
from memcastle.palace.sql.candidates import search_condition
from memcastle.palace.sql.dialect import Part, Session, reads
from memcastle.palace.sql.rows import load_drawers

# A search first asks the index for so many times its limit, and then for so many times more at each further try.
_OVERFETCH = 2
_OVERFETCH_GROWTH = 16

# The highest row is close to the number of drawers, and needs no scan. Those that share an entry in the index count
# once, here as there: a word gets no commoner when its text comes back.
_ESTIMATE_DRAWERS = """
    SELECT (SELECT coalesce(max(row), 0) FROM drawers) - (SELECT count(*) FROM drawers WHERE index_holder IS NOT NULL)
"""


class SqlWords(Part):
    """The `Words` part of the backend protocol."""

    @reads
    def count(self, db: Session, phrases: Sequence[Phrase]) -> tuple[list[int], int]:
        counts = [self._database.words.count(db, phrase) for phrase in phrases]
        return counts, db.value(_ESTIMATE_DRAWERS)

    @reads
    def search(self, db: Session, match: Match, weights: Sequence[float], where: Filter, limit: int) -> list[Drawer]:
        """Ask the index for more and more matches, so that many copies of one text cannot crowd out all others."""
        wanted = _OVERFETCH * limit
        allowed = search_condition(db, where, weights)
        while True:
            found = self._database.words.best(db, match, weights, allowed, wanted)
            one_per_hash = unique_by(found, lambda row_and_hash: row_and_hash[1])
            if len(one_per_hash) >= limit or len(found) < wanted:
                return load_drawers(db, [row for row, _ in one_per_hash[:limit]])
            wanted *= _OVERFETCH_GROWTH
