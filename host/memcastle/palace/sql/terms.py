"""Check many spellings against the word index at once, and find the matches that have a text exactly."""

from collections.abc import Sequence

from memcastle.model.drawers import Drawer
from memcastle.model.queries import Filter, Match, Phrase, unique_by
from memcastle.palace.sql.candidates import search_condition
from memcastle.palace.sql.dialect import Part, Session, reads
from memcastle.palace.sql.filters import like_literal
from memcastle.palace.sql.rows import load_drawers

_HAS_TEXT = """(
    lower(coalesce(d.title, d.name, '')) LIKE :{name} ESCAPE '!'
    OR EXISTS (SELECT 1 FROM texts WHERE drawer = d.text_holder AND lower(content) LIKE :{name} ESCAPE '!')
)"""


class SqlTerms(Part):
    """The optional part `Terms`."""

    @reads
    def present(self, db: Session, phrases: Sequence[Phrase]) -> list[Phrase]:
        return self._database.words.present(db, phrases)

    @reads
    def search_verbatim(
        self, db: Session, match: Match, weights: Sequence[float], texts: Sequence[str], where: Filter, limit: int
    ) -> list[Drawer]:
        allowed = search_condition(db, where, weights)
        patterns = {f"verbatim{number}": _like_pattern(text) for number, text in enumerate(texts)}
        clauses = [allowed.sql, *(_HAS_TEXT.format(name=name) for name in patterns)]
        narrowed = allowed._replace(sql=" AND ".join(clauses), values=allowed.values | patterns, is_broad=False)
        found = self._database.words.best(db, match, weights, narrowed, limit)
        one_per_hash = unique_by(found, lambda row_and_hash: row_and_hash[1])
        return load_drawers(db, [row for row, _ in one_per_hash])


def _like_pattern(text: str) -> str:
    """Return the pattern for a text in which a character beyond ASCII stands for any, whatever its case."""
    return "%" + "".join(char.lower() if char.isascii() else "_" for char in like_literal(text)) + "%"
