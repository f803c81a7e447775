"""Index words in PostgreSQL, as tsvectors under a GIN index.

The tsvectors are written out here, with the stems that SQLite would give. The server's own parser depends on
its locale, and is slower. Every match is scored, by the formula of SQLite's FTS5.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from memcastle.model.folding import fold_letters, folded_words
from memcastle.model.queries import Match, Phrase
from memcastle.model.stems import stem
from memcastle.model.weights import TITLE_WEIGHT
from memcastle.palace.postgres import word_counts
from memcastle.palace.postgres.session import PostgresSession
from memcastle.palace.sql.bm25 import K1, B, idf_of
from memcastle.palace.sql.candidates import ScoredMatches, best_matches
from memcastle.palace.sql.dialect import Condition, IndexedText, Session

# A tsvector can number only so many words, so a long drawer has several. They overlap for the sake of phrases.
_WORDS_PER_ROW = 2_000
_OVERLAP_WORDS = 16
_MAX_WORD_CHARS = 100

# What follows each word in a tsvector: ":1 ", ":2 " and so on. A word of the title has the label A too.
_POSITIONS = range(1, _WORDS_PER_ROW + _OVERLAP_WORDS + 1)
_POSITION_SUFFIXES = [f":{position} " for position in _POSITIONS]
_TITLE_SUFFIXES = [f":{position}A " for position in _POSITIONS]

# Add to the totals, and fold into the new row every row that no other writer has. So there are few rows, and no
# writer waits for another. As in FTS5, nothing is subtracted when a drawer is removed.
_ADD_TO_TOTALS = """
    WITH folded AS (
        DELETE FROM word_totals WHERE ctid = ANY(ARRAY(SELECT ctid FROM word_totals FOR UPDATE SKIP LOCKED))
        RETURNING drawers, words
    )
    INSERT INTO word_totals SELECT :drawers + coalesce(sum(drawers), 0), :words + coalesce(sum(words), 0) FROM folded
"""
_MEAN_LENGTH = "SELECT sum(words)::float8 / nullif(sum(drawers), 0)::float8 FROM word_totals"

# How often a row has a phrase, or NULL. `ts_rank_cd` adds up a weight for each occurrence, by its label: D (the
# default), C, B or A. No weight may be above 1, so one in the title counts once, and one in the text for less.
_OCCURRENCES = f"""
    CASE WHEN terms @@ :query{{number}}::tsquery
    THEN ts_rank_cd(ARRAY[1 / {TITLE_WEIGHT}, 1, 1, 1]::float4[], terms, :query{{number}}::tsquery) END
    AS occurrences{{number}}
"""

# One phrase's share of a drawer's BM25.
_FREQUENCY = f"{TITLE_WEIGHT} * sum(occurrences{{number}})"
_LENGTH_FACTOR = f"({1 - B} + {B} * length::float8 / :mean_length)"
_PHRASE_SCORE = f"coalesce(:idf{{number}} * {K1 + 1} * {_FREQUENCY} / ({_FREQUENCY} + {K1} * {_LENGTH_FACTOR}), 0)"

# Each row is read once for all phrases. `OFFSET 0` has its tsvector left behind before the rows are grouped. Here and
# below, the `+` keeps the planner from reading the whole table for the sake of having it in order.
_SCORES = """
    SELECT drawer AS entry, {score} AS score
    FROM (SELECT +drawer AS drawer, length, {occurrences} FROM words WHERE {rows} OFFSET 0) counted
    GROUP BY drawer, length HAVING {matches}
"""
_HAS_PHRASE = "count(occurrences{number}) > 0"

_COUNT = "SELECT count(DISTINCT +drawer) FROM words WHERE terms @@ :query::tsquery"

# Those of some tsqueries that any drawer matches, by their places in the list.
_PRESENT = """
    SELECT place - 1 FROM unnest(:queries::text[]) WITH ORDINALITY AS asked (query, place)
    WHERE EXISTS (SELECT FROM words WHERE terms @@ query::tsquery) ORDER BY place
"""

_KEEP_TOP = "SELECT entry, score FROM weighted ORDER BY score DESC FETCH FIRST (:top) ROWS WITH TIES"

# The planner knows nothing of what `terms` costs to read. With the default memory, a common word's matches would
# spill to disk.
_PLANNER_SETTINGS = "SET LOCAL enable_seqscan = off; SET LOCAL work_mem = '64MB'"


class GinIndex:
    """The `WordIndex` of PostgreSQL."""

    def add(self, db: Session, entries: Sequence[IndexedText]) -> None:
        if not entries:
            return
        lengths = []
        drawers_by_word: Counter[str] = Counter()

        def rows() -> Iterator[tuple[int, int, str]]:
            for entry in entries:
                title_words = folded_words(entry.title or "")
                stems = _stems(title_words + folded_words(entry.text) + entry.all_name_parts())
                lengths.append(len(stems))
                drawers_by_word.update(set(stems))
                for tsvector in _tsvectors(stems, len(title_words)):
                    yield entry.row, len(stems), tsvector

        assert isinstance(db, PostgresSession)
        db.copy("words", ("drawer", "length", "terms"), rows())
        db.run(_ADD_TO_TOTALS, drawers=len(entries), words=sum(lengths))
        word_counts.change_counts(db, drawers_by_word)

    def remove(self, db: Session, rows: Sequence[int]) -> None:
        word_counts.uncount_drawers(db, rows)
        db.run("DELETE FROM words WHERE drawer IN :rows", rows=rows)

    def count(self, db: Session, phrase: Phrase) -> int:
        word = _single_word(phrase)
        if word:
            return word_counts.count_of(db, word)
        db.run(_PLANNER_SETTINGS)
        return int(db.value(_COUNT, query=_tsquery(phrase)))

    def present(self, db: Session, phrases: Sequence[Phrase]) -> list[Phrase]:
        counted = word_counts.present(db, [word for word in map(_single_word, phrases) if word])
        found = {phrase for phrase in phrases if _single_word(phrase) in counted}
        others = [phrase for phrase in phrases if not _single_word(phrase)]
        if others:
            db.run(_PLANNER_SETTINGS)
            places = db.column(_PRESENT, queries=[_tsquery(phrase) for phrase in others])
            found.update(others[place] for place in places)
        return [phrase for phrase in phrases if phrase in found]

    def best(
        self, db: Session, match: Match, weights: Sequence[float], where: Condition, limit: int
    ) -> list[tuple[int, bytes]]:
        db.run(_PLANNER_SETTINGS)
        values: dict[str, Any] = {"mean_length": db.value(_MEAN_LENGTH) or 1.0}
        phrases = (*match.required, *match.optional)
        queries = [_tsquery(phrase) for phrase in phrases]
        values["any_query"] = " | ".join(f"({query})" for query in queries)
        for number, (query, idf) in enumerate(zip(queries, _fts5_idfs(match, weights), strict=True)):
            values[f"query{number}"] = query
            values[f"idf{number}"] = idf
        scored = _SCORES.format(
            score=_for_each(_PHRASE_SCORE, phrases, " + "),
            occurrences=_for_each(_OCCURRENCES, phrases, ", "),
            rows="terms @@ :any_query::tsquery" if where.entries is None else "drawer IN :entries",
            matches=_for_each(_HAS_PHRASE, match.required, " AND ") or _for_each(_HAS_PHRASE, phrases, " OR "),
        )
        return best_matches(db, ScoredMatches(scored, _KEEP_TOP, values), where, limit)

    def reset(self, db: Session) -> None:
        db.run("TRUNCATE words, word_totals")
        word_counts.reset_counts(db)


def _for_each(template: str, phrases: Sequence[Phrase], separator: str) -> str:
    """Return a piece of SQL once for each of the first phrases of a match, with its number filled in."""
    return separator.join(template.format(number=number) for number in range(len(phrases)))


def _fts5_idfs(match: Match, weights: Sequence[float]) -> list[float]:
    """Return the weights that FTS5 would give the phrases."""
    idfs = [idf_of(weight) for weight in weights]
    if match.required and match.optional:
        idfs[0] *= 2  # SQLite's query names this phrase twice.
    return idfs


def _stems(terms: list[str]) -> list[str]:
    """Return the terms' stems, cut to `_MAX_WORD_CHARS`. They are letters, digits and marks, so none needs quoting."""
    # This runs over every word that is mined: `map` keeps the loops in C, and the list is copied only if it must be.
    stems = list(map(stem, terms))
    if max(map(len, stems), default=0) <= _MAX_WORD_CHARS:
        return stems
    return [term[:_MAX_WORD_CHARS] for term in stems]


def _tsvectors(stems: list[str], title_length: int) -> Iterator[str]:
    """Yield the tsvectors of a title's and a text's stems, such as `red:1A fox:2 `. No stems give one that is empty."""
    for start in range(0, max(len(stems), 1), _WORDS_PER_ROW):
        window = stems[start : start + _WORDS_PER_ROW + _OVERLAP_WORDS]
        in_title = max(title_length - start, 0)
        # Slices interleave the words and their positions without a step of Python for each word.
        parts = [""] * (2 * len(window))
        parts[::2] = window
        parts[1::2] = _TITLE_SUFFIXES[:in_title] + _POSITION_SUFFIXES[in_title : len(window)]
        yield "".join(parts)


def _stems_of(phrase: Phrase) -> list[str]:
    return _stems(Phrase(fold_letters(phrase.words)).terms)


def _single_word(phrase: Phrase) -> str | None:
    """Return a phrase's stem, if it is one whole word."""
    stems = _stems_of(phrase)
    return stems[0] if len(stems) == 1 and not phrase.prefix else None


def _tsquery(phrase: Phrase) -> str:
    """Return the tsquery that matches a phrase's words next to each other, such as `'red' <-> 'fox'`."""
    query = " <-> ".join(f"'{term}'" for term in _stems_of(phrase))
    return f"{query}:*" if phrase.prefix else query
