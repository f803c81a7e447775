"""Index words in PostgreSQL, as tsvectors under a GIN index.

The tsvectors are written out here, with the stems that SQLite would give. The server's own parser depends on
its locale, and is slower. Every match is scored, by the formula of SQLite's FTS5.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from memcastle.model.folding import fold_letters, folded_words
from memcastle.model.queries import Match, Phrase
from memcastle.model.stems import stem
from memcastle.model.weights import TITLE_WEIGHT
from memcastle.palace.postgres import word_counts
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

# The constants of FTS5's BM25.
_K1 = 1.2
_B = 0.75
_MIN_IDF = 1e-6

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

# How often a drawer has a phrase, where once in the title counts as several times in the text. `ts_rank_cd` adds up
# a weight for each occurrence, by its label: D (the default), C, B or A. No weight may be above 1.
_FREQUENCY = f"""
    {TITLE_WEIGHT} * sum(ts_rank_cd(ARRAY[1 / {TITLE_WEIGHT}, 1, 1, 1]::float4[], terms, :query{{number}}::tsquery))
"""

# One phrase's share of BM25, for each drawer that has it.
_PHRASE_SCORES = f"""
    SELECT drawer AS entry, {{is_required}} AS is_required,
        :idf{{number}} * {_K1 + 1} * frequency / (frequency + {_K1} * ({1 - _B} + {_B} * length::float8 / :mean_length))
        AS score
    FROM (
        SELECT drawer, max(length) AS length, {_FREQUENCY} AS frequency
        FROM {{words}} WHERE terms @@ :query{{number}}::tsquery GROUP BY drawer
    ) counted
"""

# The drawers that have every required phrase, with the sum of their phrases' scores.
_SUMMED_SCORES = """
    SELECT entry, sum(score) AS score FROM ({phrase_scores}) phrases
    GROUP BY entry HAVING count(*) FILTER (WHERE is_required) = :required
"""

# The same scores, of some entries alone. Their rows are read once, and the index of terms is left aside.
_OF_ENTRIES = "WITH chosen AS MATERIALIZED (SELECT * FROM words WHERE drawer IN :entries) {scored}"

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
        rows = []
        total_length = 0
        drawers_by_word: Counter[str] = Counter()
        for entry in entries:
            title_words = folded_words(entry.title or "")
            stems = _stems(title_words + folded_words(entry.text) + entry.all_name_parts())
            total_length += len(stems)
            drawers_by_word.update(set(stems))
            for tsvector in _tsvectors(stems, len(title_words)):
                rows.append((entry.row, len(stems), tsvector))
        db.insert("words", ("drawer", "length", "terms"), rows)
        db.run(_ADD_TO_TOTALS, drawers=len(entries), words=total_length)
        word_counts.change_counts(db, drawers_by_word)

    def remove(self, db: Session, rows: Sequence[int]) -> None:
        word_counts.uncount_drawers(db, rows)
        db.run("DELETE FROM words WHERE drawer IN :rows", rows=rows)

    def count(self, db: Session, phrase: Phrase) -> int:
        stems = _stems_of(phrase)
        if len(stems) == 1 and not phrase.prefix:
            return word_counts.count_of(db, stems[0])
        db.run(_PLANNER_SETTINGS)
        sql = "SELECT count(DISTINCT drawer) FROM words WHERE terms @@ :query::tsquery"
        return int(db.value(sql, query=_tsquery(phrase)))

    def present(self, db: Session, phrases: Sequence[Phrase]) -> list[Phrase]:
        db.run(_PLANNER_SETTINGS)
        places = db.column(_PRESENT, queries=[_tsquery(phrase) for phrase in phrases])
        return [phrases[place] for place in places]

    def best(
        self, db: Session, match: Match, weights: Sequence[float], where: Condition, limit: int
    ) -> list[tuple[int, bytes]]:
        db.run(_PLANNER_SETTINGS)
        values: dict[str, Any] = {"mean_length": db.value(_MEAN_LENGTH) or 1.0, "required": len(match.required)}
        phrases = (*match.required, *match.optional)
        table = "words" if where.entries is None else "chosen"
        statements = []
        for number, (phrase, idf) in enumerate(zip(phrases, _fts5_idfs(match, weights), strict=True)):
            values[f"query{number}"] = _tsquery(phrase)
            values[f"idf{number}"] = idf
            is_required = number < len(match.required)
            statements.append(_PHRASE_SCORES.format(words=table, number=number, is_required=is_required))
        scored = " UNION ALL ".join(statements)
        if len(statements) > 1:
            scored = _SUMMED_SCORES.format(phrase_scores=scored)
        if where.entries is not None:
            scored = _OF_ENTRIES.format(scored=scored)
        return best_matches(db, ScoredMatches(scored, _KEEP_TOP, values), where, limit)

    def reset(self, db: Session) -> None:
        db.run("TRUNCATE words, word_totals")
        word_counts.reset_counts(db)


def _fts5_idfs(match: Match, weights: Sequence[float]) -> list[float]:
    """Return the weights that FTS5 would give the phrases. It takes `log(odds)` where the host has `log(1 + odds)`."""
    idfs = [math.log(max(math.expm1(weight), 1)) or _MIN_IDF for weight in weights]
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


def _tsquery(phrase: Phrase) -> str:
    """Return the tsquery that matches a phrase's words next to each other, such as `'red' <-> 'fox'`."""
    query = " <-> ".join(f"'{term}'" for term in _stems_of(phrase))
    return f"{query}:*" if phrase.prefix else query
