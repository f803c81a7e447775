"""Put candidates in order, by their words, their meaning or both."""

from collections.abc import Sequence
from dataclasses import dataclass

from memcastle.model.drawers import Drawer
from memcastle.model.vectors import Closeness
from memcastle.model.weights import drawer_weight

_MEANING = 0.7
LEAST_COSINE = 0.25
"""Below this, a drawer without any of the words is not a hit."""


@dataclass(slots=True)
class Candidate:
    drawer: Drawer
    lexical: float
    passages: Sequence[Closeness] = ()
    """Nearest first."""
    score: float = 0

    @property
    def cosine(self) -> float:
        return self.passages[0].cosine


def by_words(candidates: Sequence[Candidate]) -> list[Candidate]:
    for each in candidates:
        each.score = each.lexical * drawer_weight(each.drawer)
    return _best_first([each for each in candidates if each.lexical])


def by_meaning(candidates: Sequence[Candidate]) -> list[Candidate]:
    for each in (embedded := [each for each in candidates if each.passages]):
        each.score = each.cosine
    return _best_first(embedded)


def by_both(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Scores are added, since ranks say too little: fusing those does worse than words alone.

    A drawer without vectors keeps the place that its words give it, and the others are sorted into
    the remaining places. So neither half of a half-embedded palace gains on the other.
    """
    order = by_words(candidates)
    embedded = [each for each in candidates if each.passages]
    least = min((each.cosine for each in embedded), default=0)
    for each in embedded:
        each.score += _MEANING * (each.cosine - least) / max(1 - least, 1e-6)
    fused = _best_first([each for each in embedded if each.lexical or each.cosine >= LEAST_COSINE])
    for place, each in enumerate(order):
        if not each.passages:
            below = fused[place].score if place < len(fused) else 0
            each.score = min(max(each.score, below), fused[place - 1].score if place else float("inf"))
            fused.insert(place, each)
    return fused


def _best_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: (-each.score, each.drawer.created_at, each.drawer.source.uri or ""))
