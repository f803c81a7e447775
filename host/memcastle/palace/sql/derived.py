"""All that is derived from drawers' texts, in one list that forgetting, redaction, audit and repair walk.

Derived data holds traces of the text, so whatever erases or changes a text must reach it. Its tables are classed in
`tables.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from memcastle.model import limits
from memcastle.model.text import count
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.graph import erasing
from memcastle.palace.sql.graph.spellings import rename_entities
from memcastle.palace.sql.moments import are_moments_in_step, reset_moments
from memcastle.palace.sql.texts import fill_index, reindex
from memcastle.palace.sql.vectors import unembed

# The drawers that the index lacks, and its entries for drawers that are gone.
_OUT_OF_STEP = """
    SELECT (SELECT count(*) FROM drawers
            WHERE NOT EXISTS (SELECT 1 FROM indexed_drawers WHERE drawer = coalesce(index_holder, row)))
        + (SELECT count(*) FROM indexed_drawers WHERE NOT EXISTS (SELECT 1 FROM drawers WHERE row = drawer))
"""

# The drawers with a passage whose vector is gone, of another size or all zeros, and those that have lost all passages.
_BADLY_EMBEDDED = """
    SELECT p.drawer FROM passages p JOIN spaces s ON s.row = p.space LEFT JOIN vectors v ON v.row = p.vector
    WHERE v.row IS NULL OR length(v.vector) != s.dimensions
        OR v.vector = substr(:zeros, 1, CAST(s.dimensions AS integer))
    UNION SELECT drawer FROM embedded e
    WHERE NOT EXISTS (SELECT 1 FROM passages p WHERE p.space = e.space AND p.drawer = e.drawer)
"""

_MISNAMED_ENTITIES = """
    SELECT row FROM entities e WHERE NOT EXISTS (SELECT 1 FROM spellings WHERE entity = e.row AND name = e.name)
"""


class Derived(ABC):
    """One kind of derived data. Drawers are given by their rows, and each call is part of a larger transaction."""

    name: str
    """The name of its check in an audit."""

    sound: str
    """What an audit says when it finds nothing wrong."""

    tables: tuple[str, ...]
    """Its tables, in either database."""

    @abstractmethod
    def erase(self, db: Session, drawers: Sequence[int]) -> None:
        """Delete all that was derived from these drawers, which are about to be deleted."""

    @abstractmethod
    def refresh(self, db: Session, *, rewritten: Sequence[int], relabelled: Sequence[int]) -> None:
        """Drop every trace of what these drawers held before: their text, or their document's title and metadata."""

    @abstractmethod
    def find_problem(self, db: Session) -> str | None:
        """Return what is wrong with it, if anything is."""

    @abstractmethod
    def rebuild(self, db: Session, *, damaged: Sequence[int]) -> None:
        """Make it sound, after `prepare_rebuild`. The texts of the `damaged` drawers are not what they were."""

    def prepare_rebuild(self, db: Session) -> None:  # noqa: B027
        """Empty whatever is so damaged that it could fail the repair of the ordinary tables, which comes next."""


class IndexedWords(Derived):
    """The words of every drawer's text and title."""

    name = "words"
    sound = "every drawer is in the word index"
    tables = ("words", "words_config", "words_data", "words_docsize", "words_idx", "word_totals", "word_counts")

    def erase(self, db: Session, drawers: Sequence[int]) -> None:
        db.database.words.remove(db, drawers)

    def refresh(self, db: Session, *, rewritten: Sequence[int], relabelled: Sequence[int]) -> None:
        reindex(db, sorted({*rewritten, *relabelled}))

    def find_problem(self, db: Session) -> str | None:
        wrong = db.value(_OUT_OF_STEP)
        return f"the word index is out of step, for {count(wrong, 'drawer')}" if wrong else None

    def prepare_rebuild(self, db: Session) -> None:
        db.database.words.reset(db)

    def rebuild(self, db: Session, *, damaged: Sequence[int]) -> None:
        fill_index(db)


class Embeddings(Derived):
    """The vectors of passages. They are slow to make, so what is dropped here waits for the next `embed` job."""

    name = "vectors"
    sound = "every passage has its vector"
    tables = ("spaces", "vectors", "vector_index", "vector_signs", "embedded", "passages")

    def erase(self, db: Session, drawers: Sequence[int]) -> None:
        unembed(db, drawers)

    def refresh(self, db: Session, *, rewritten: Sequence[int], relabelled: Sequence[int]) -> None:
        if rewritten:  # Titles and metadata are not embedded.
            self.erase(db, rewritten)

    def find_problem(self, db: Session) -> str | None:
        wrong = len(_badly_embedded(db))
        return f"the vectors are missing or damaged, for {count(wrong, 'drawer')}" if wrong else None

    def rebuild(self, db: Session, *, damaged: Sequence[int]) -> None:
        unembed(db, [*_badly_embedded(db), *damaged])
        db.database.vectors.reset(db)


class EntitiesAndClaims(Derived):
    """The graph. What was extracted from a changed text is dropped, and waits for the next `extract` job."""

    name = "graph"
    sound = "every entity has its name"
    tables = ("entities", "spellings", "mentions", "claims", "claim_links", "extractions")

    def erase(self, db: Session, drawers: Sequence[int]) -> None:
        erasing.erase_drawers(db, drawers)

    def refresh(self, db: Session, *, rewritten: Sequence[int], relabelled: Sequence[int]) -> None:
        if rewritten or relabelled:  # Authors and repositories come from the metadata.
            erasing.unextract(db, sorted({*rewritten, *relabelled}))
            erasing.drop_claims_without_words(db, rewritten)

    def find_problem(self, db: Session) -> str | None:
        wrong = len(db.column(_MISNAMED_ENTITIES))
        return f"the name is none of its spellings, for {wrong:,} of the entities" if wrong else None

    def rebuild(self, db: Session, *, damaged: Sequence[int]) -> None:
        self.refresh(db, rewritten=damaged, relabelled=[])
        db.run("DELETE FROM entities WHERE NOT EXISTS (SELECT 1 FROM spellings WHERE entity = entities.row)")
        rename_entities(db, db.column(_MISNAMED_ENTITIES))


class Moments(Derived):
    """When the current drawers happened, by source, project and tag. Every commit updates it, even one that erases."""

    name = "timeline"
    sound = "every current drawer is counted once"
    tables = ("moments", "drawer_totals", "tag_moments", "tag_totals", "changed_items")

    def erase(self, db: Session, drawers: Sequence[int]) -> None:
        """Do nothing: a trigger notes each deleted drawer, and the commit takes it off the counts."""

    def refresh(self, db: Session, *, rewritten: Sequence[int], relabelled: Sequence[int]) -> None:
        """Do nothing: a trigger notes each changed project or tag."""

    def find_problem(self, db: Session) -> str | None:
        return None if are_moments_in_step(db) else "the counts by time, source, project and tag are out of step"

    def rebuild(self, db: Session, *, damaged: Sequence[int]) -> None:
        reset_moments(db)


def _badly_embedded(db: Session) -> list[int]:
    return db.column(_BADLY_EMBEDDED, zeros=bytes(limits.DIMENSIONS))


DERIVED: list[Derived] = [IndexedWords(), Embeddings(), EntitiesAndClaims(), Moments()]
