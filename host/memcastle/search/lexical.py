"""Score drawers by their words. A backend only finds the candidates, so all backends rank alike.

A score adds three things, each weighted by how rare the words are: BM25 over the whole drawer, the same over its
best run of 70 words (a *stretch*), and neighbours in the query that are neighbours in the text. It is near 1 for a
drawer that has all the words together. Identifiers that stand there exactly as typed add up to 3 more.

A *name* is a word of the query that was typed with a capital, such as "Williams".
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

# BM25 over the whole drawer, with the usual parameters.
_K1 = 1.2  # How slowly the repeats of a word stop adding to the score.
_B = 0.75  # How much a drawer's length counts against it.

# BM25 over the best stretch. Stretches have one length, and their lower k1 favours different words over repeats.
_STRETCH_WORDS = 70
_STRETCH_K1 = 0.5

# Two phrases are neighbours in the text if they start at most so many words apart.
_PAIR_WORDS = 3

# The weights of the other two parts, beside the best stretch's 1.
_WHOLE_WEIGHT = 0.5
_PAIRS_WEIGHT = 0.5

# What is left of a name's weight in a drawer that has only another word of the same stem.
_OTHER_NAME_FACTOR = 0.5

# Added for having the query's identifiers exactly. It is more than the other parts add up to.
_IDENTIFIER_BONUS = 3.0

# A stem differs from its word in so many of its last letters at most.
_STEM_TAIL_LETTERS = 2


class _Matches(NamedTuple):
    """Where a query's phrases are in one text. Each list has an item for each phrase, the required ones first."""

    length: int
    """The text's length in words."""
    positions: list[list[int]]
    """The words at which the phrase starts, going by stems."""
    as_typed: list[bool]
    """Whether the text has the phrase's very words, and not only others of the same stems."""


def rarities(counts: Sequence[int], total: int) -> list[float]:
    """Return BM25's inverse document frequency for phrases that `counts` drawers have, out of about `total`."""
    return [math.log(1 + (max(total - count, 0) + 0.5) / (count + 0.5)) for count in counts]


class Scorer:
    """Scores drawers for one query. It reads each drawer once, however often it is asked about it."""

    def __init__(self, query: Query, match: Match, counts: Sequence[int], total: int) -> None:
        """`match` is the query's strict or loose one, and `counts` and `total` are what `Words.count` said of it."""
        self._query = query
        self._required_count = len(match.required)
        self._phrases: list[Phrase] = [*match.required, *match.optional]
        self._phrase_words = [phrase.terms for phrase in self._phrases]
        self._phrase_stems = [list(map(stem, phrase_words)) for phrase_words in self._phrase_words]
        self._stems = {term for stems in self._phrase_stems for term in stems}
        self._prefixes = {
            stems[-1] for stems, phrase in zip(self._phrase_stems, self._phrases, strict=True) if phrase.prefix
        }
        # Only a word that begins in one of these ways can match, so most words need not be stemmed.
        self._beginnings = tuple({term[: max(1, len(term) - _STEM_TAIL_LETTERS)] for term in self._stems})
        self._identifiers = [re.compile(rf"(?<!\w){re.escape(identifier)}(?!\w)") for identifier in query.exact]
        self._matches_by_id: dict[str, tuple[_Matches, _Matches]] = {}
        self.weights = rarities(counts, total)
        # What the two BM25 parts give a drawer of mean length that has each phrase once, all in one stretch.
        self._scale = ((1 + _WHOLE_WEIGHT) * sum(self.weights)) or 1

    def scores(self, drawers: Sequence[Drawer]) -> dict[str, float]:
        """Return the scores by id, leaving out the drawers that lack a quoted phrase as it was typed."""
        matches = [self._matches_in(drawer) for drawer in drawers]
        total_length = sum(body.length for _, body in matches)
        mean_length = total_length / len(drawers) if total_length else 1
        scores = {}
        for drawer, (title, body) in zip(drawers, matches, strict=True):
            if self._has_quoted(drawer):
                bonus = _IDENTIFIER_BONUS * self._share_of_identifiers(drawer)
                scores[drawer.id] = self._score(title, body, mean_length) + bonus
        return scores

    def wants_more(self, drawers: Sequence[Drawer], limit: int) -> bool:
        """Return whether more candidates are needed: others of the same stems may have crowded out what was typed."""
        if self._required_count:
            return sum(map(self._has_quoted, drawers)) < limit
        if self._query.exact and not any(map(self._share_of_identifiers, drawers)):
            return True
        is_lone_name = len(self._phrases) == 1 and bool(self._query.names)
        if not is_lone_name:
            return False
        return not any(title.as_typed[0] or body.as_typed[0] for title, body in map(self._matches_in, drawers))

    def _has_quoted(self, drawer: Drawer) -> bool:
        """Return whether a drawer has every quoted phrase as it was typed, with its symbols."""
        title, body = self._matches_in(drawer)
        if not all(title.as_typed[index] or body.as_typed[index] for index in range(self._required_count)):
            return False
        if not self._query.literals:
            return True
        text = " ".join(_lower_text(drawer).split())
        return all(literal in text for literal in self._query.literals)

    def _matches_in(self, drawer: Drawer) -> tuple[_Matches, _Matches]:
        """Return the matches in a drawer's title, and those in its text."""
        if drawer.id not in self._matches_by_id:
            self._matches_by_id[drawer.id] = self._find(title_of(drawer) or ""), self._find(drawer.content)
        return self._matches_by_id[drawer.id]

    def _find(self, text: str) -> _Matches:
        text_words = words(text)
        term_positions = self._term_positions(text_words)
        positions = []
        as_typed = []
        for phrase, phrase_words, stems in zip(self._phrases, self._phrase_words, self._phrase_stems, strict=True):
            # The phrase starts where its first stem is, if each later stem follows at its own distance.
            starts = term_positions.get(stems[0], [])
            for offset, term in enumerate(stems[1:], 1):
                following = set(term_positions.get(term, ()))
                starts = [start for start in starts if start + offset in following]
            positions.append(starts)
            whole_words = phrase_words[:-1] if phrase.prefix else phrase_words
            as_typed.append(any(text_words[start : start + len(whole_words)] == whole_words for start in starts))
        return _Matches(len(text_words), positions, as_typed)

    def _term_positions(self, text_words: list[str]) -> dict[str, list[int]]:
        """Return where each of the query's stems and prefixes is among a text's words."""
        # Only these two comprehensions see every word of every candidate, so they do as little as they can.
        terms_by_word = {word: self._terms_of(word) for word in set(text_words) if word.startswith(self._beginnings)}
        relevant = [(position, word) for position, word in enumerate(text_words) if word in terms_by_word]
        positions = defaultdict(list)
        for position, word in relevant:
            for term in terms_by_word[word]:
                positions[term].append(position)
        return positions

    def _terms_of(self, word: str) -> set[str]:
        """Return those of the query's stems and prefixes that a word matches."""
        by_stem = {stem(word)} & self._stems
        by_prefix = {prefix for prefix in self._prefixes if word.startswith(prefix)}
        return by_stem | by_prefix

    def _score(self, title: _Matches, body: _Matches, mean_length: float) -> float:
        weights = self._weights_for(title, body)
        title_counts = [len(positions) for positions in title.positions]
        whole = _whole_drawer(body, weights, title_counts, mean_length)
        stretch = _best_stretch(body.positions, weights, title_counts)
        pairs = _near_pairs(body.positions, weights)
        return (_WHOLE_WEIGHT * whole + stretch + _PAIRS_WEIGHT * pairs) / self._scale

    def _weights_for(self, title: _Matches, body: _Matches) -> list[float]:
        """Return the phrases' weights for one drawer, in which a name counts less unless it is there as typed."""
        weights = list(self.weights)
        for index, phrase in enumerate(self._phrases):
            if phrase.words in self._query.names and not (title.as_typed[index] or body.as_typed[index]):
                weights[index] *= _OTHER_NAME_FACTOR
        return weights

    def _share_of_identifiers(self, drawer: Drawer) -> float:
        """Return what share of the query's identifiers a drawer has exactly, from 0 to 1."""
        if not self._identifiers:
            return 0
        text = _lower_text(drawer)
        present = sum(1 for identifier in self._identifiers if identifier.search(text))
        return present / len(self._identifiers)


def _lower_text(drawer: Drawer) -> str:
    """Return a drawer's title and text, spelt as a query's identifiers and literals are."""
    return fold(f"{title_of(drawer) or ''}\n{drawer.content}").lower()


def _saturated(count: float, k: float, k1: float) -> float:
    """Return BM25's weight for `count` occurrences, which nears `k1 + 1`. `k` is `k1` adjusted for length."""
    return count * (k1 + 1) / (count + k)


def _whole_drawer(body: _Matches, weights: list[float], title_counts: list[int], mean_length: float) -> float:
    """Return BM25 over the whole drawer, where a phrase in the title counts as several in the text."""
    k = _K1 * (1 - _B + _B * body.length / mean_length)
    return sum(
        weight * _saturated(len(positions) + TITLE_WEIGHT * title_count, k, _K1)
        for weight, positions, title_count in zip(weights, body.positions, title_counts, strict=True)
    )


def _near_pairs(positions: list[list[int]], weights: list[float]) -> float:
    """Return the sum of the lesser weight of each two phrases that are neighbours in both the query and the text."""
    return sum(
        min(pair_weights)
        for pair_weights, (one, other) in zip(pairwise(weights), pairwise(positions), strict=True)
        if _are_near(one, other)
    )


def _are_near(one: Sequence[int], other: Sequence[int]) -> bool:
    """Return whether any position of one phrase is within `_PAIR_WORDS` of one of the other, before or after it."""
    if not other:
        return False
    others = set(other)
    return any(not others.isdisjoint(range(at - _PAIR_WORDS, at + _PAIR_WORDS + 1)) for at in one)


def _best_stretch(positions: list[list[int]], weights: list[float], title_counts: list[int]) -> float:
    """Return the highest BM25 of any `_STRETCH_WORDS` words in a row. The title counts as part of every stretch.

    A window slides over the occurrences, and its score is adjusted as each one enters or leaves.
    """
    occurrences = sorted((position, phrase) for phrase, starts in enumerate(positions) for position in starts)
    counts = list(title_counts)  # How often each phrase is in the window.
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
    """Return what one more occurrence of a phrase adds to a stretch that has it `count` times."""
    return _saturated(count + 1, _STRETCH_K1, _STRETCH_K1) - _saturated(count, _STRETCH_K1, _STRETCH_K1)
