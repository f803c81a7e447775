"""Find what a `forget` leaves that the user may have meant too: copies, near copies and similar addresses.

It runs before anything is erased. Near copies are looked up in the word index, for a limited number of drawers.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Set

from memcastle.model import limits
from memcastle.model.forgetting import Leftover, LeftoverReason
from memcastle.model.queries import Match, Phrase
from memcastle.model.resemblance import Likeness, Wording, resembles
from memcastle.model.terms import words
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.texts import texts_of

_COUNTED_WORDS = 24  # So many of a drawer's longest words are counted in the index,
_SEARCHED_WORDS = 8  # the rarest of those are searched for,
_CANDIDATES = 8  # and so many of the drawers that are found are compared with it.

# How much of two texts must be the same. Less will do for a document that is gone, as a renamed file is.
_NEAR_COPY = Likeness(of_shingles=0.4, of_letters=0.65)
_RENAMED = Likeness(of_shingles=0.1, of_letters=0.4)

# The drawers that have the same text as one of these.
_COPIES = """
    SELECT row FROM drawers
    WHERE content_hash IN (SELECT content_hash FROM drawers WHERE row IN :rows) AND NOT (row IN :rows)
"""

# Some of these drawers: one of each document before a second of any, and current ones before history.
_SAMPLE = """
    SELECT row FROM drawers WHERE row IN :rows
    ORDER BY row_number() OVER (PARTITION BY document ORDER BY valid_to IS NOT NULL, row DESC), row DESC LIMIT :limit
"""

_RETIRED_DRAWERS = "SELECT d.row FROM documents o CROSS JOIN drawers d ON d.document = o.row WHERE o.status = 'retired'"
_IS_RETIRED = "SELECT 1 FROM drawers d JOIN documents o ON o.row = d.document WHERE d.row = :row AND status = 'retired'"
_LAST_DRAWERS = "SELECT max(row) FROM drawers WHERE document IN :rows GROUP BY document"

# The latest of these drawers in each document, and those of no document. Those in history come first, since no
# search shows them.
_DESCRIBE = """
    SELECT d.id, d.document, o.uri, d.valid_to IS NOT NULL FROM drawers d LEFT JOIN documents o ON o.row = d.document
    WHERE d.row IN (SELECT max(row) FROM drawers WHERE row IN :rows GROUP BY coalesce(document, -row))
    ORDER BY 4 DESC, d.row LIMIT :limit
"""


def find_leftovers(db: Session, erased: Set[int], lookalikes: Set[int]) -> list[Leftover]:
    """Return the first few leftovers of each reason, one for each document.

    `erased` has the rows of the drawers that go, and `lookalikes` those of the documents with similar addresses.
    """
    drawers_by_reason: dict[LeftoverReason, list[int]] = {
        "similar_address": [row for row in db.column(_LAST_DRAWERS, rows=list(lookalikes)) if row not in erased],
        "same_text": db.column(_COPIES, rows=list(erased)),
        "similar_text": list(_near_copies(db, erased)),
    }
    leftovers: dict[int | str, Leftover] = {}
    for reason, rows in drawers_by_reason.items():
        for id, document, uri, in_history in db.rows(_DESCRIBE, rows=rows, limit=limits.LEFTOVERS):
            leftovers.setdefault(document or id, Leftover(reason, id, uri, bool(in_history)))
    return list(leftovers.values())


def _near_copies(db: Session, erased: Set[int]) -> Iterator[int]:
    """Yield the rows of other drawers that repeat much of an erased one."""
    rows = list(erased)
    others = Condition("NOT (d.row IN :erased)", {"erased": rows}, is_broad=False)
    for _, text, other, other_text in _candidates(db, rows, others):
        likeness = _RENAMED if db.value(_IS_RETIRED, row=other) else _NEAR_COPY
        if resembles(text, other_text, likeness):
            yield other
    if len(rows) > limits.LEFTOVER_PROBES:
        # Only a sample was looked up. The old texts of renamed files are few, so look from their side too.
        retired = [row for row in db.column(_RETIRED_DRAWERS) if row not in erased]
        among_erased = Condition("d.row IN :erased", {"erased": rows}, is_broad=False)
        for row, text, _, erased_text in _candidates(db, retired, among_erased):
            if resembles(erased_text, text, _RENAMED):
                yield row


def _candidates(db: Session, rows: list[int], where: Condition) -> Iterator[tuple[int, Wording, int, Wording]]:
    """Pair a sample of these drawers with those that meet a condition and share their rarest words.

    Yields the row and the words of the one, and then of the other. Each text is read and split only once.
    """
    sample = db.column(_SAMPLE, rows=rows, limit=limits.LEFTOVER_PROBES)
    texts = {row: Wording(words(text)) for row, _, text, _ in texts_of(db, sample)}
    in_sample = Counter(word for text in texts.values() for word in set(text.words))
    in_palace: dict[str, int] = {}
    found_by: dict[int, list[int]] = defaultdict(list)
    for row, text in texts.items():
        longest = sorted(set(text.words), key=lambda word: (-len(word), word))[:_COUNTED_WORDS]
        for word in longest:
            if word not in in_palace:
                in_palace[word] = db.database.words.count(db, Phrase(word))
        shared = [word for word in longest if in_palace[word] > in_sample[word]]
        rarest = sorted(shared, key=lambda word: in_palace[word])[:_SEARCHED_WORDS]
        if not rarest:
            continue
        match = Match(required=(), optional=tuple(Phrase(word) for word in rarest))
        weights = [1 / math.log1p(in_palace[word]) for word in rarest]
        for other, _ in db.database.words.best(db, match, weights, where, _CANDIDATES):
            found_by[other].append(row)
    for other, _, other_text, _ in texts_of(db, list(found_by)):
        wording = Wording(words(other_text))
        for row in found_by[other]:
            yield row, texts[row], other, wording
