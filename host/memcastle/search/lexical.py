"""Score drawers by their words. A backend only finds the candidates, so all backends rank alike.

A score adds three things, each weighted by how rare the words are: BM25 over the whole drawer, the
same over its best stretch, and neighbours in the query that are neighbours in the text. It is near 1
for a drawer that has all the words together.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from memcastle.model.drawers import Drawer, title_of
from memcastle.model.queries import Match, Phrase
from memcastle.model.stems import stem
from memcastle.model.terms import fold, words
from memcastle.model.weights import TITLE_WEIGHT
from memcastle.search.query import Query

_K1, _B = 1.2, 0.75
_STRETCH_WORDS, _STRETCH_K = 70, 0.5
_PAIR_WORDS = 3
_WHOLE, _PAIRS = 0.5, 0.5
_OTHER_NAME = 0.5
"""What is left of a name's weight in a drawer that has only another word of the same stem."""
_IDENTIFIER = 3.0
"""More than any other signals add up to."""


class _Reading(NamedTuple):
    length: int
    places: list[list[int]]
    """For each phrase, where it starts."""
    as_typed: list[bool]


def rarities(counts: Sequence[int], total: int) -> list[float]:
    return [math.log(1 + (max(total - each, 0) + 0.5) / (each + 0.5)) for each in counts]


class Scorer:
    def __init__(self, query: Query, match: Match, counts: Sequence[int], total: int) -> None:
        self._query, self._required = query, len(match.required)
        self._phrases: list[Phrase] = [*match.required, *match.optional]
        self._typed = [each.terms for each in self._phrases]
        self._stems = [[*map(stem, each)] for each in self._typed]
        self._wanted = {term for each in self._stems for term in each}
        self._prefixes = {terms[-1] for terms, each in zip(self._stems, self._phrases, strict=True) if each.prefix}
        # A stem differs from its word in the last two letters at most.
        self._starts = tuple({term[: max(1, len(term) - 2)] for term in self._wanted})
        self._exact = [re.compile(rf"(?<!\w){re.escape(each)}(?!\w)") for each in query.exact]
        self._readings: dict[str, tuple[_Reading, _Reading]] = {}
        self.weights = rarities(counts, total)
        self._scale = (1 + _WHOLE) * sum(self.weights) or 1

    def scores(self, drawers: Sequence[Drawer]) -> dict[str, float]:
        """By id, of those that have every quoted phrase as it was typed."""
        readings = [self._reading_of(each) for each in drawers]
        mean = sum(body.length for _, body in readings) / max(len(readings), 1) or 1
        return {
            drawer.id: self._score(title, body, mean) + _IDENTIFIER * self._identifiers(drawer)
            for drawer, (title, body) in zip(drawers, readings, strict=True)
            if self._has_quoted(drawer)
        }

    def wants_more(self, drawers: Sequence[Drawer], limit: int) -> bool:
        """Whether others of the same stems may have crowded out what was typed."""
        if self._required:
            return sum(map(self._has_quoted, drawers)) < limit
        if self._query.exact and not any(map(self._identifiers, drawers)):
            return True
        is_lone_name = len(self._phrases) == 1 and bool(self._query.names)
        return is_lone_name and not any(part.as_typed[0] for each in drawers for part in self._reading_of(each))

    def _has_quoted(self, drawer: Drawer) -> bool:
        title, body = self._reading_of(drawer)
        return all(title.as_typed[at] or body.as_typed[at] for at in range(self._required)) and all(
            each in " ".join(_plain(drawer).split()) for each in self._query.literals
        )

    def _reading_of(self, drawer: Drawer) -> tuple[_Reading, _Reading]:
        if drawer.id not in self._readings:
            self._readings[drawer.id] = self._read(title_of(drawer) or ""), self._read(drawer.content)
        return self._readings[drawer.id]

    def _read(self, text: str) -> _Reading:
        found, places = words(text), defaultdict(list)
        terms = {word: self._terms_of(word) for word in {*found} if word.startswith(self._starts)}
        for at, word in [each for each in enumerate(found) if each[1] in terms]:
            for term in terms[word]:
                places[term].append(at)
        starts, as_typed = [], []
        for phrase, typed, (first, *rest) in zip(self._phrases, self._typed, self._stems, strict=True):
            some = places.get(first, [])
            for offset, term in enumerate(rest, 1):
                following = {*places.get(term, ())}
                some = [at for at in some if at + offset in following]
            whole = typed[:-1] if phrase.prefix else typed
            starts.append(some)
            as_typed.append(any(found[at : at + len(whole)] == whole for at in some))
        return _Reading(len(found), starts, as_typed)

    def _terms_of(self, word: str) -> set[str]:
        return {stem(word)} & self._wanted | {each for each in self._prefixes if word.startswith(each)}

    def _score(self, title: _Reading, body: _Reading, mean_length: float) -> float:
        weights = [
            weight * (_OTHER_NAME if phrase.words in self._query.names and not (one or other) else 1)
            for phrase, weight, one, other in zip(
                self._phrases, self.weights, title.as_typed, body.as_typed, strict=True
            )
        ]
        titled = [len(each) for each in title.places]
        k = _K1 * (1 - _B + _B * body.length / mean_length)
        whole = sum(
            weight * _saturated(len(places) + TITLE_WEIGHT * more, k, _K1)
            for weight, places, more in zip(weights, body.places, titled, strict=True)
        )
        pairs = sum(
            min(pair)
            for pair, (one, other) in zip(pairwise(weights), pairwise(body.places), strict=True)
            if _are_near(one, other)
        )
        return (_WHOLE * whole + _best_stretch(body.places, weights, titled) + _PAIRS * pairs) / self._scale

    def _identifiers(self, drawer: Drawer) -> float:
        if not self._exact:
            return 0
        text = _plain(drawer)
        return sum(bool(each.search(text)) for each in self._exact) / len(self._exact)


def _plain(drawer: Drawer) -> str:
    return fold(f"{title_of(drawer) or ''}\n{drawer.content}").lower()


def _saturated(count: float, k: float, k1: float) -> float:
    return count * (k1 + 1) / (count + k)


def _are_near(one: Sequence[int], other: Sequence[int]) -> bool:
    others = {*other}
    return bool(others) and any(not others.isdisjoint(range(at - _PAIR_WORDS, at + _PAIR_WORDS + 1)) for at in one)


def _best_stretch(places: list[list[int]], weights: list[float], titled: list[int]) -> float:
    """The title counts as part of every stretch."""
    found, counts = (sorted((at, phrase) for phrase, each in enumerate(places) for at in each), [*titled])
    best = score = sum(w * _saturated(n, _STRETCH_K, _STRETCH_K) for w, n in zip(weights, counts, strict=True))
    first = 0
    for at, phrase in found:
        while found[first][0] <= at - _STRETCH_WORDS:
            counts[leaving := found[first][1]] -= 1
            score -= weights[leaving] * _gain(counts[leaving])
            first += 1
        score += weights[phrase] * _gain(counts[phrase])
        counts[phrase] += 1
        best = max(best, score)
    return best


@cache
def _gain(count: int) -> float:
    return _saturated(count + 1, _STRETCH_K, _STRETCH_K) - _saturated(count, _STRETCH_K, _STRETCH_K)
