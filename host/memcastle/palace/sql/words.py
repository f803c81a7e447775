"""Find drawers by their words."""

from collections.abc import Sequence

from memcastle.model.drawers import Drawer
from memcastle.model.queries import Filter, Match, Phrase, unique_by
from memcastle.palace.sql.dialect import Part, Session, reads
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.rows import load_drawers


class SqlWords(Part):
    @reads
    def count(self, db: Session, phrases: Sequence[Phrase]) -> tuple[list[int], int]:
        counts = [self._database.words.count(db, phrase) for phrase in phrases]
        return counts, db.value("SELECT coalesce(max(row), 0) FROM drawers")

    @reads
    def search(self, db: Session, match: Match, weights: Sequence[float], where: Filter, limit: int) -> list[Drawer]:
        asked = 2 * limit
        while True:  # Many copies of one text must not crowd out all others.
            found = self._database.words.best(db, match, weights, condition(db, where), asked)
            distinct = [row for row, _ in unique_by(found, lambda each: each[1])]
            if len(distinct) >= limit or len(found) < asked:
                return load_drawers(db, distinct[:limit])
            asked *= 16
