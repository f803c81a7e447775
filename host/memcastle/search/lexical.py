"""Score drawers by their words. A backend only finds the candidates, so all backends rank alike.

A score adds three things, each weighted by how rare the words are: BM25 over the whole drawer, the same over its
best run of 70 words (a *stretch*), and neighbours in the query that are neighbours in the text. It is near 1 for a
drawer that has all the words together. Identifiers that stand there exactly as typed add up to 3 more.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from memcastle.model.drawers import Drawer, searched_title_of
from memcastle.model.folding import folded_words
from memcastle.model.weights import TITLE_WEIGHT, rarities
from memcastle.search.activity import split_activity
from memcastle.search.matching import Matcher, Matches
from memcastle.search.query import Query, as_compared

# BM25 over the whole drawer, with the usual parameters.
_K1 = 1.2  # How slowly the repeats of a word stop adding to the score.
_B = 0.75  # How much a drawer's length counts against it.

# BM25 over the best stretch. Stretches have one length, and their lower k1 favours different words over repeats.
_STRETCH_WORDS = 70
_STRETCH_K1 = 0.5

# Two terms are neighbours in the text if they start at most so many words apart.
_PAIR_WORDS = 3

# The weights of the other two parts, beside the best stretch's 1.
_WHOLE_WEIGHT = 0.5
_PAIRS_WEIGHT = 0.5

# What is left of a name's weight in a drawer that has only another word of the same stem.
_OTHER_NAME_FACTOR = 0.5

# Added for having the query's identifiers exactly. It is more than the other parts add up to.
_IDENTIFIER_BONUS = 3.0

# What is left of a term's weight in a transcript that has it only in the lines about tool calls.
_ACTIVITY_FACTOR = 0.8


class Reading(NamedTuple):
    """Where the query's terms are in one drawer."""

    title: Matches
    body: Matches
    """Its text, with the lines about tool calls moved to the end."""
    spoken_words: int
    """How many words of `body` come before those lines."""

    def has(self, term: int) -> bool:
        """Return whether the drawer has the term of that number, in any form."""
        return bool(self.title.positions[term] or self.body.positions[term])

    def has_as_typed(self, term: int) -> bool:
        """Return whether the drawer has the very words of the term of that number."""
        return self.title.as_typed[term] or self.body.as_typed[term]


class Scorer:
    """Scores drawers for one query. It reads each drawer once, however often it is asked about it."""

    def __init__(self, query: Query, counts: Sequence[int], total: int) -> None:
        """`counts` says for each of the query's terms how many drawers have it, out of about `total`."""
        self.query = query
        self.matcher = Matcher(query.terms)
        self.weights = [rarity * term.factor for rarity, term in zip(rarities(counts, total), query.terms, strict=True)]
        self._required = [number for number, term in enumerate(query.terms) if term.is_required]
        self._names = [number for number, term in enumerate(query.terms) if term.is_name]
        self._identifiers = {word: re.compile(rf"(?<!\w){re.escape(word)}(?!\w)") for word in query.exact}
        self._readings: dict[str, Reading] = {}
        # What the two BM25 parts give a drawer of mean length that has each term once, all in one stretch.
        self._scale = ((1 + _WHOLE_WEIGHT) * sum(self.weights)) or 1

    def scores(self, drawers: Sequence[Drawer]) -> dict[str, float]:
        """Return the scores by id, leaving out the drawers that lack a quoted phrase as it was typed."""
        readings = [self.read(drawer) for drawer in drawers]
        total_length = sum(len(reading.body.words) for reading in readings)
        mean_length = total_length / len(drawers) if total_length else 1
        scores = {}
        for drawer, reading in zip(drawers, readings, strict=True):
            if self._has_quoted(drawer):
                bonus = _IDENTIFIER_BONUS * self._share_of_identifiers(drawer)
                scores[drawer.id] = self._score(reading, mean_length) + bonus
        return scores

    def lacks_exact_forms(self, drawers: Sequence[Drawer], limit: int) -> bool:
        """Return whether others of the same stems may have crowded what was typed out of these candidates."""
        if self._required:
            return sum(map(self._has_quoted, drawers)) < limit
        if self.query.exact and not any(map(self._share_of_identifiers, drawers)):
            return True
        is_lone_name = len(self.query.terms) == 1 and bool(self._names)
        return is_lone_name and not any(self.read(drawer).has_as_typed(0) for drawer in drawers)

    def share_of_weight(self, terms: set[int]) -> float:
        """Return what share of the query's weight the terms of these numbers have, from 0 to 1."""
        return sum(self.weights[term] for term in terms) / (sum(self.weights) or 1)

    def read(self, drawer: Drawer) -> Reading:
        """Return where the terms are in a drawer."""
        if drawer.id not in self._readings:
            speech, activity = split_activity(drawer)
            title = self.matcher.find(searched_title_of(drawer))
            body = self.matcher.find(f"{speech}\n{activity}")
            spoken_words = len(body.words) - len(folded_words(activity))
            self._readings[drawer.id] = Reading(title, body, spoken_words)
        return self._readings[drawer.id]

    def _has_quoted(self, drawer: Drawer) -> bool:
        """Return whether a drawer has every quoted phrase as it was typed, with its symbols."""
        if not all(map(self.read(drawer).has_as_typed, self._required)):
            return False
        if not self.query.literals:
            return True
        text = " ".join(_compared_text(drawer).split())
        return all(literal in text for literal in self.query.literals)

    def _score(self, reading: Reading, mean_length: float) -> float:
        weights = self._weights_for(reading)
        title_counts = [len(positions) for positions in reading.title.positions]
        whole = _whole_drawer(reading.body, weights, title_counts, mean_length)
        stretch = _best_stretch(reading.body.positions, weights, title_counts)
        pairs = _near_pairs(reading.body.positions, weights)
        return (_WHOLE_WEIGHT * whole + stretch + _PAIRS_WEIGHT * pairs) / self._scale

    def _weights_for(self, reading: Reading) -> list[float]:
        """Return the terms' weights for one drawer. A name in another form counts less, as does a tool call."""
        weights = list(self.weights)
        for term in self._names:
            if not reading.has_as_typed(term):
                weights[term] *= _OTHER_NAME_FACTOR
        for term, positions in enumerate(reading.body.positions):
            if positions and positions[0] >= reading.spoken_words:
                weights[term] *= _ACTIVITY_FACTOR
        return weights

    def _share_of_identifiers(self, drawer: Drawer) -> float:
        """Return what share of the query's identifiers a drawer has exactly, from 0 to 1."""
        if not self._identifiers:
            return 0
        text = _compared_text(drawer)
        present = sum(1 for word, whole in self._identifiers.items() if word in text and whole.search(text))
        return present / len(self._identifiers)


def _compared_text(drawer: Drawer) -> str:
    """Return a drawer's title and text, spelt as a query's identifiers and literals are."""
    return as_compared(f"{searched_title_of(drawer)}\n{drawer.content}")


def _saturated(count: float, k: float, k1: float) -> float:
    """Return BM25's weight for `count` occurrences, which nears `k1 + 1`. `k` is `k1` adjusted for length."""
    return count * (k1 + 1) / (count + k)


def _whole_drawer(body: Matches, weights: list[float], title_counts: list[int], mean_length: float) -> float:
    """Return BM25 over the whole drawer, where a term in the title counts as several in the text."""
    k = _K1 * (1 - _B + _B * len(body.words) / mean_length)
    return sum(
        weight * _saturated(len(positions) + TITLE_WEIGHT * title_count, k, _K1)
        for weight, positions, title_count in zip(weights, body.positions, title_counts, strict=True)
    )


def _near_pairs(positions: list[list[int]], weights: list[float]) -> float:
    """Return the sum of the lesser weight of each two terms that are neighbours in both the query and the text."""
    return sum(
        min(pair_weights)
        for pair_weights, (one, other) in zip(pairwise(weights), pairwise(positions), strict=True)
        if _are_near(one, other)
    )


def _are_near(one: Sequence[int], other: Sequence[int]) -> bool:
    """Return whether any position of one term is within `_PAIR_WORDS` of one of the other, before or after it."""
    if not other:
        return False
    others = set(other)
    return any(not others.isdisjoint(range(at - _PAIR_WORDS, at + _PAIR_WORDS + 1)) for at in one)


def _best_stretch(positions: list[list[int]], weights: list[float], title_counts: list[int]) -> float:
    """Return the highest BM25 of any `_STRETCH_WORDS` words in a row. The title counts as part of every stretch.

    A window slides over the occurrences, and its score is adjusted as each one enters or leaves.
    """
    occurrences = sorted((position, term) for term, starts in enumerate(positions) for position in starts)
    counts = list(title_counts)  # How often each term is in the window.
    score = sum(
        weight * _saturated(count, _STRETCH_K1, _STRETCH_K1) for weight, count in zip(weights, counts, strict=True)
    )
    best = score
    first = 0  # The first occurrence that is still in the window.
    for position, entering in occurrences:
        while occurrences[first][0] <= position - _STRETCH_WORDS:
            leaving = occurrences[first][1]
            counts[leaving] -= 1
            score -= weights[leaving] * _gain(counts[leaving])
            first += 1
        score += weights[entering] * _gain(counts[entering])
        counts[entering] += 1
        best = max(best, score)
    return best


@cache
def _gain(count: int) -> float:
    """Return what one more occurrence of a term adds to a stretch that has it `count` times."""
    return _saturated(count + 1, _STRETCH_K1, _STRETCH_K1) - _saturated(count, _STRETCH_K1, _STRETCH_K1)
