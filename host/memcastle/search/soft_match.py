"""Score drawers by the meaning of their words, with static vectors. A drawer scores as its best passage does.

A passage's score mixes two measures. In the *soft match*, each word of the query takes its cosine with the nearest word
of the passage, and those are averaged by the words' weights. The *gist* is the cosine of the two sums of word vectors.
"""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from memcastle.embedding.static import Matrix, unit, word_vectors
from memcastle.model.drawers import Drawer
from memcastle.model.folding import folded_words
from memcastle.model.queries import unique_by
from memcastle.model.stems import stem
from memcastle.search.lexical import Reading, Scorer
from memcastle.search.query import STOP_WORDS

_BLOCK_WORDS = 35  # A passage is two blocks in a row, so passages overlap by half.
_SCORED_WORDS = 6_000  # Of one drawer. Only a note can be longer.
_MIN_COSINE = 0.2  # Unrelated words reach this by chance.
_GIST_SHARE = 0.35

_PIECE_LETTERS = 4
_MIN_ROOT_LETTERS = 5
_MIN_ROOT_SHARE = 0.6

_NEIGHBOURS = 20
_MIN_RELATED_COSINE = 0.35
_MIN_SYNONYM_COSINE = 0.4


class SoftMatch(NamedTuple):
    """How near a drawer's best passage is to the query."""

    score: float
    """From 0 to 1."""
    nearest_words: list[str]
    """The words of that passage that stood in for words of the query."""
    is_related: bool
    """Whether one of those is a near synonym, or there are several."""


def soft_matches(scorer: Scorer, drawers: Sequence[Drawer]) -> list[SoftMatch]:
    """Return the soft match of each drawer."""
    readings = [scorer.read(drawer) for drawer in drawers]
    vocabulary = _Vocabulary(scorer, readings)
    return [vocabulary.match(reading) for reading in readings]


class _Vocabulary:
    """The words of some drawers, each with its vector and its cosine with every term of the query."""

    def __init__(self, scorer: Scorer, readings: Sequence[Reading]) -> None:
        texts = ([*reading.title.words, *reading.body.words[:_SCORED_WORDS]] for reading in readings)
        words = [word for word in dict.fromkeys(chain.from_iterable(texts)) if _has_meaning(word)]
        # Row 0 is for all the words that have no meaning.
        self._rows = {word: row for row, word in enumerate(words, 1)}
        self._vectors = _vectors(["", *words])
        term_words = ["".join(folded_words(term.typed)) for term in scorer.query.terms]
        terms = _vectors(term_words)
        cosines = unit(self._vectors) @ unit(terms).T
        for term, term_word in enumerate(term_words):
            near = np.flatnonzero(cosines[:, term] >= _MIN_RELATED_COSINE)
            cosines[[row for row in near if _only_shares_a_piece(term_word, words[row - 1])], term] = 0
        self._cosines = np.where(cosines >= _MIN_COSINE, cosines, 0)
        self._gist = unit(terms.sum(axis=0, keepdims=True))[0]
        self._weights = np.array(scorer.weights, np.float32) / (sum(scorer.weights) or 1)

    def match(self, reading: Reading) -> SoftMatch:
        """Return how near one of the drawers is. Its title counts as part of every passage."""
        words = reading.body.words[:_SCORED_WORDS]
        rows = self._rows_in_blocks(words)
        cosines = self._cosines_at(rows, reading.body.positions)
        in_title = self._cosines_at(self._rows_in_blocks(reading.title.words), reading.title.positions).max(axis=0)
        by_block = cosines.reshape(-1, _BLOCK_WORDS, len(self._weights)).max(axis=1)
        soft = np.maximum(np.maximum(by_block[:-1], by_block[1:]), in_title) @ self._weights
        sums = self._vectors[rows].reshape(len(by_block), _BLOCK_WORDS, -1).sum(axis=1)
        gists = unit(sums[:-1] + sums[1:]) @ self._gist
        scores = (1 - _GIST_SHARE) * soft + _GIST_SHARE * np.maximum(gists, 0)

        start = int(scores.argmax()) * _BLOCK_WORDS
        best = cosines[start : start + 2 * _BLOCK_WORDS]
        places = [at for term, at in enumerate(best.argmax(axis=0)) if _MIN_RELATED_COSINE <= best[at, term] < 1]
        nearest_words = list(dict.fromkeys(words[start + at] for at in places))
        is_related = len(nearest_words) > 1 or best.max() >= _MIN_SYNONYM_COSINE
        return SoftMatch(float(scores.max()), nearest_words, bool(is_related))

    def _rows_in_blocks(self, words: Sequence[str]) -> list[int]:
        """Return the words' rows, padded to a whole number of blocks, and at least two."""
        rows = [self._rows.get(word, 0) for word in words]
        blocks = max(2, math.ceil(len(rows) / _BLOCK_WORDS))
        return rows + [0] * (blocks * _BLOCK_WORDS - len(rows))

    def _cosines_at(self, rows: list[int], positions: list[list[int]]) -> Matrix:
        """Return each word's cosine with each term. It is 1 where the term itself is, in any of its forms."""
        cosines: Matrix = self._cosines[rows]
        for term, starts in enumerate(positions):
            cosines[[start for start in starts if start < len(rows)], term] = 1
        return cosines


def related_words(words: Sequence[str]) -> list[list[str]]:
    """Return for each word some common words that mean nearly the same, nearest first, without the words' own forms."""
    stems = set(map(stem, words))
    meaningful = [word for word in words if _has_meaning(word)]
    related = []
    for neighbours in word_vectors().neighbours(meaningful, _NEIGHBOURS, _MIN_RELATED_COSINE):
        others = [word for word in neighbours if word.isascii() and _has_meaning(word) and stem(word) not in stems]
        related.append(unique_by(others, stem))
    return related


def _only_shares_a_piece(asked: str, other: str) -> bool:
    """Return whether two words are near only for a piece that both have, as `postgres` and `post` are."""
    if word_vectors().is_common(asked):
        return False
    root = asked[: max(_MIN_ROOT_LETTERS, math.ceil(_MIN_ROOT_SHARE * len(asked)))]
    is_another_form = other.startswith(root)
    return not is_another_form and (other[:_PIECE_LETTERS] in asked or other[-_PIECE_LETTERS:] in asked)


def _vectors(words: Sequence[str]) -> Matrix:
    """Return the words' vectors, with zeros for those that have no meaning."""
    vectors = word_vectors().of(words)
    vectors[[not _has_meaning(word) for word in words]] = 0
    return vectors


def _has_meaning(word: str) -> bool:
    """Return whether a word's vector says anything. Numbers and ids are near each other, whatever they stand for."""
    return word.isalpha() and word not in STOP_WORDS
