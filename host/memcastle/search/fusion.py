"""Put candidates in order, by their words, their meaning or both."""

from collections.abc import Sequence

from memcastle.model.drawers import Drawer
from memcastle.model.vectors import Closeness
from memcastle.model.weights import drawer_weight

_SEMANTIC_WEIGHT = 1.4
"""The most that stored vectors add to a hybrid score. Having all the words together adds about 1."""

_STATIC_WEIGHT = 2.0
"""The most that static vectors add."""

_MIN_STATIC_SCORE = 0.2
"""Below this, a related word does not make a drawer a hit."""

_MIN_COSINE = 0.25
"""Below this, a drawer without any of the words is not a hit."""

_PREFERRED_FACTOR = 1.3
"""A hit from another project must score so many times as much as one from the preferred project, to come before it."""

_DEFINITION_MARGIN = 0.01

_MIN_COSINE_RANGE = 1e-6
"""Keeps the scaling from dividing by zero when every cosine is 1."""


class Candidate:
    """A drawer that may be a hit, with the evidence for it."""

    drawer: Drawer
    lexical: float
    """Its score by words, which is 0 if it has none of them."""
    passages: Sequence[Closeness] = ()
    """How near its passages are to the query, nearest first. It is empty if the drawer has no vectors."""
    static: float = 0
    """Its soft match by static vectors, from 0 to 1. It stays 0 in a ranking that does not use them."""
    nearest_words: Sequence[str] = ()
    """Its words that stood in for the query's in that match."""
    is_related: bool = False
    """Whether those are close enough, or many enough, to make it a hit by themselves."""
    lift: float = 0
    """What it gets for fitting the question's hints."""
    defined_names: Sequence[str] = ()
    """The names that the question is about, and that it defines."""
    score: float = 0
    """Set by the function that puts it in order."""

    def __init__(self, drawer: Drawer, lexical: float, passages: Sequence[Closeness] = (), score: float = 0) -> None:
        self.drawer = drawer
        self.lexical = lexical
        self.passages = passages
        self.score = score

    @property
    def is_found_by_words(self) -> bool:
        """Whether it is a hit without stored vectors: by its words, by words that mean the same, or by a hint."""
        return bool(self.lexical or self.lift) or (self.is_related and self.static >= _MIN_STATIC_SCORE)

    @property
    def cosine(self) -> float:
        """The cosine of its nearest passage."""
        return self.passages[0].cosine


def by_words(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Score all the candidates by all but stored vectors, and return those that are hits, best first."""
    for candidate in candidates:
        by_text = candidate.lexical + _STATIC_WEIGHT * candidate.static
        candidate.score = by_text * drawer_weight(candidate.drawer) + candidate.lift
    _put_definitions_above_calls(candidates)
    return _best_first([candidate for candidate in candidates if candidate.is_found_by_words])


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
    _put_definitions_above_calls(embedded)
    fused = _best_first([each for each in embedded if each.is_found_by_words or each.cosine >= _MIN_COSINE])
    for place, candidate in enumerate(lexical_order):
        if not candidate.passages:
            _insert(fused, place, candidate)
    return fused


def preferring(project: str, best_first: Sequence[Candidate]) -> list[Candidate]:
    """Raise the scores of a project's candidates, and of what was written for every project. Return them best first."""
    for candidate in best_first:
        drawer = candidate.drawer
        is_for_every_project = drawer.project is None and drawer.source.origin is None
        if is_for_every_project or (drawer.project or "").lower() == project.lower():
            candidate.score *= _PREFERRED_FACTOR
    return sorted(best_first, key=lambda candidate: -candidate.score)


def _put_definitions_above_calls(candidates: Sequence[Candidate]) -> None:
    """Raise each definition just above the best file that only calls it, however often that does."""
    others = [each for each in candidates if each.drawer.source.kind == "file" and not each.defined_names]
    for candidate in candidates:
        for name in candidate.defined_names:
            call_scores = [other.score for other in others if f"{name}(" in other.drawer.content]
            best_call = max(call_scores, default=0)
            if best_call >= candidate.score:
                # A little of its own score keeps several definitions in their order.
                candidate.score = best_call + _DEFINITION_MARGIN * candidate.score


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
