"""Keep count of how many drawers have each word.

Every search needs those numbers to weigh its words, and a GIN index can count only by visiting each row that matches.
A word's count is the sum of its rows in `word_counts`. It has one, unless writers met.
"""

from collections import Counter
from collections.abc import Sequence

from memcastle.palace.postgres.session import PostgresSession
from memcastle.palace.sql.dialect import Session

_MAX_UNSAVED_WORDS = 100_000

# Fold the changes and those rows of their words that no other writer has into one row for each word. So no writer waits
# for another, and a word that no drawer has any more is gone.
_FOLD = """
    WITH folded AS (
        DELETE FROM word_counts WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM word_counts WHERE word = ANY(string_to_array(:words, ' ')) FOR UPDATE SKIP LOCKED))
        RETURNING word, drawers
    )
    INSERT INTO word_counts SELECT word, sum(drawers)
    FROM (SELECT * FROM folded UNION ALL SELECT * FROM unnest(string_to_array(:words, ' '), :changes::integer[])) parts
    GROUP BY word HAVING sum(drawers) != 0
"""

_WORDS_OF_DRAWERS = """
    SELECT word, -count(DISTINCT drawer) FROM words, unnest(tsvector_to_array(terms)) word
    WHERE drawer IN :rows GROUP BY word
"""

_ANY_WRONG = """
    SELECT 1 FROM (
        SELECT word, drawers FROM word_counts
        UNION ALL SELECT word, -count(DISTINCT drawer) FROM words, unnest(tsvector_to_array(terms)) word GROUP BY word
    ) both_ways
    GROUP BY word HAVING sum(drawers) != 0 LIMIT 1
"""

_UNUSED_WORDS = "SELECT word FROM word_counts GROUP BY word HAVING sum(drawers) = 0"


def change_counts(db: Session, changes: Counter[str]) -> None:
    """Add to the counts of some words, by the time of the commit.

    Changes are gathered, since the server keeps every version of a row that one transaction writes again and again.
    """
    assert isinstance(db, PostgresSession)
    db.unsaved_word_counts.update(changes)
    if len(db.unsaved_word_counts) > _MAX_UNSAVED_WORDS:
        save_counts(db)


def uncount_drawers(db: Session, rows: Sequence[int]) -> None:
    """Take the words of drawers that are about to leave the index off the counts."""
    change_counts(db, Counter(dict(db.rows(_WORDS_OF_DRAWERS, rows=rows))))


def save_counts(db: PostgresSession) -> None:
    """Write the changes that have been gathered. Call it before the commit."""
    changes = db.unsaved_word_counts
    if changes:
        db.run(_FOLD, words=" ".join(changes), changes=list(changes.values()))  # No word has a space.
        changes.clear()


def drop_unused_words(db: Session) -> None:
    """Delete, by the time of the commit, the rows that cancel each other out, which writers that met may have left.

    They are folded like any others, since a writer may be taking one of them at this moment.
    """
    change_counts(db, Counter(dict.fromkeys(db.column(_UNUSED_WORDS), 0)))


def reset_counts(db: Session) -> None:
    """Set every count to zero."""
    assert isinstance(db, PostgresSession)
    db.unsaved_word_counts.clear()
    db.run("TRUNCATE word_counts")


def find_problem(db: Session) -> str | None:
    """Return what is wrong with the counts, if anything is. It reads the whole word index."""
    return "the counts of words are out of step with the word index" if db.value(_ANY_WRONG) else None


def count_of(db: Session, word: str) -> int:
    """Return how many drawers have a word, as the index spells it."""
    return int(db.value("SELECT coalesce(sum(drawers), 0) FROM word_counts WHERE word = :word", word=word))


def present(db: Session, words: Sequence[str]) -> set[str]:
    """Return those of some words that any drawer has."""
    sql = "SELECT word FROM word_counts WHERE word IN :words GROUP BY word HAVING sum(drawers) > 0"
    return set(db.column(sql, words=words))
