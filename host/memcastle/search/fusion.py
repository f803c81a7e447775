"""Put candidates in order, by their words, their meaning or both."""

from collections.abc import Sequence
from dataclasses import dataclass

from memcastle.model.drawers import Drawer
from memcastle.model.vectors import Closeness
from memcastle.model.weights import drawer_weight

_SEMANTIC_WEIGHT = 0.7
"""The most that meaning adds to a hybrid score. Having all the words together adds about 1."""

_MIN_COSINE = 0.25
"""Below this, a drawer without any of the words is not a hit."""

_MIN_COSINE_RANGE = 1e-6
"""Keeps the scaling from dividing by zero when every cosine is 1."""


@dataclass(slots=True)
class Candidate:
    """A drawer that may be a hit, with the evidence for it."""

    drawer: Drawer
    lexical: float
    """Its score by words, which is 0 if it has none of them."""
    passages: Sequence[Closeness] = ()
    """How near its passages are to the query, nearest first. It is empty if the drawer has no vectors."""
    score: float = 0
    """Set by the function that puts it in order."""

    @property
    def cosine(self) -> float:
        """The cosine of its nearest passage."""
        return self.passages[0].cosine


def by_words(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Score all the candidates by their words, and return those that have any, best first."""
    for candidate in candidates:
        candidate.score = candidate.lexical * drawer_weight(candidate.drawer)
    return _best_first([candidate for candidate in candidates if candidate.lexical])


def by_meaning(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Score the candidates that have vectors by their cosines, and return them, best first."""
    embedded = [candidate for candidate in candidates if candidate.passages]
    for candidate in embedded:
        candidate.score = candidate.cosine
    return _best_first(embedded)


def by_both(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Score the candidates by both words and meaning, and return those that are hits, best first.

    Scores are added, since ranks say too little: fusing those does worse than words alone.

    A drawer without vectors keeps the place that its words give it, and the others are sorted into
    the remaining places. So neither half of a half-embedded palace gains on the other.
    """
    lexical_order = by_words(candidates)
    embedded = [candidate for candidate in candidates if candidate.passages]
    _add_semantic_scores(embedded)
    fused = _best_first([candidate for candidate in embedded if candidate.lexical or candidate.cosine >= _MIN_COSINE])
    for place, candidate in enumerate(lexical_order):
        if not candidate.passages:
            _insert(fused, place, candidate)
    return fused


def _add_semantic_scores(embedded: Sequence[Candidate]) -> None:
    """Add each one's cosine to its score, scaled so that the lowest among them adds nothing."""
    lowest = min((candidate.cosine for candidate in embedded), default=0)
    cosine_range = max(1 - lowest, _MIN_COSINE_RANGE)
    for candidate in embedded:
        candidate.score += _SEMANTIC_WEIGHT * (candidate.cosine - lowest) / cosine_range


def _insert(ranked: list[Candidate], place: int, candidate: Candidate) -> None:
    """Insert a candidate, and bring its score between those of its neighbours, so that scores still descend."""
    score_above = ranked[place - 1].score if place else float("inf")
    score_below = ranked[place].score if place < len(ranked) else 0
    candidate.score = min(max(candidate.score, score_below), score_above)
    ranked.insert(place, candidate)


def _best_first(candidates: list[Candidate]) -> list[Candidate]:
    """Sort by score. Ties go by address and then by text, which do not depend on how the palace was filled."""
    return sorted(
        candidates,
        key=lambda candidate: (-candidate.score, candidate.drawer.source.uri or "", candidate.drawer.content_hash),
    )
