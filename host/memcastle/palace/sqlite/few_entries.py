"""Score a few entries of a large word index, at a cost that does not grow with the index.

FTS5's own `bm25` first counts every match of every phrase, and does so anew whenever it skips ahead. The host has
counted already, so the function here takes its weights.
"""

from collections.abc import Iterator, Sequence
from weakref import WeakSet

import apsw

from memcastle.model.weights import TITLE_WEIGHT
from memcastle.palace.sql.bm25 import K1, B
from memcastle.palace.sqlite.session import SqliteSession

_ROWS_PER_SKIP = 2_000  # Skipping ahead costs as much as stepping through the matches among so many rows.

# The `+` keeps SQLite from skipping to each entry.
_SCORES = """
    SELECT rowid, bm25_with_idfs(words, :idfs) FROM words
    WHERE words MATCH :query AND rowid BETWEEN :first AND :last AND +rowid IN :entries
"""

_connections_with_function: WeakSet[apsw.Connection] = WeakSet()


def score_entries(
    db: SqliteSession, query: str, idfs: Sequence[float], entries: Sequence[int]
) -> list[tuple[int, float]]:
    """Return those of the entries that match an FTS5 query, with their scores. Each phrase of the query has an IDF."""
    if db.connection not in _connections_with_function:
        db.connection.register_fts5_function("bm25_with_idfs", _bm25_with_idfs)  # type: ignore[arg-type]
        _connections_with_function.add(db.connection)
    scores = []
    for run in _runs(entries):
        scores += db.rows(_SCORES, query=query, idfs=apsw.pyobject(idfs), first=run[0], last=run[-1], entries=run)
    return scores


def _runs(entries: Sequence[int]) -> Iterator[list[int]]:
    """Yield the entries in ascending order, split at each gap that is worth skipping."""
    run: list[int] = []
    for entry in sorted(entries):
        if run and entry - run[-1] > _ROWS_PER_SKIP:
            yield run
            run = []
        run.append(entry)
    if run:
        yield run


def _bm25_with_idfs(row: apsw.FTS5ExtensionApi, idfs: Sequence[float]) -> float:
    mean_length = row.column_total_size() / row.row_count
    length_factor = 1 - B + B * row.column_size() / mean_length
    score = 0.0
    for phrase, idf in enumerate(idfs):
        in_title, in_text, in_name_parts = row.phrase_locations(phrase)
        frequency = TITLE_WEIGHT * len(in_title) + len(in_text) + len(in_name_parts)
        score += idf * frequency * (K1 + 1) / (frequency + K1 * length_factor)
    return score
