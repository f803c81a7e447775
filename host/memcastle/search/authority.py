"""Let the user's preferences for sources decide between hits that match about equally."""

from collections.abc import Iterator, Sequence

from memcastle.model.drawers import Drawer
from memcastle.model.frozen import replace
from memcastle.model.preferences import RANKS, Preference, Preferences
from memcastle.model.queries import Filter
from memcastle.model.times import to_micros
from memcastle.palace.backend import Backend
from memcastle.search.fusion import Candidate

_FULL_MATCH = 2.0
"""The score of a drawer that has all the words. Identifiers and hints add more, but to unequal hits alike."""


class Authority:
    """Applies preferences to one search."""

    def __init__(self, preferences: Preferences, where: Filter) -> None:
        self._preferences = preferences
        self._where = where

    def of(self, drawer: Drawer) -> Preference:
        """Return how far a drawer is believed. An outdated one gets the lowest level, so it gains on no other."""
        span = self._where.valid
        if drawer.valid_to and (span is None or to_micros(drawer.valid_to) < span[1]):
            return Preference(self._preferences.lowest)
        return self._preferences.of(drawer)

    def reorder(self, best_first: Sequence[Candidate], *, by_cosine: bool) -> list[Candidate]:
        """Move each candidate's score a little up or down by its level, and return them best first."""
        ranks = {}
        for candidate in best_first:
            preference = self.of(candidate.drawer)
            ranks[candidate.drawer.id] = preference.rank
            # Some models crowd all their cosines near 1, where only the distance from 1 tells them apart.
            most = max(1 - candidate.score, 0) if by_cosine else _FULL_MATCH
            candidate.score += preference.share * min(abs(candidate.score), most)
        return sorted(best_first, key=lambda candidate: (-candidate.score, -ranks[candidate.drawer.id]))

    def filters_above(self, palace: Backend, pool: Sequence[Drawer]) -> list[Filter]:
        """Return the search's filter narrowed to each thing that is preferred to part of a pool, highest first."""
        lowest = min(self.of(drawer).rank for drawer in pool)
        sources = set(self._preferences.sources)
        if RANKS[self._preferences.default or "normal"] > lowest:
            sources.update(mined.source for mined in palace.runs.sources())
        if self._where.source:
            sources &= {self._where.source}
        ranked = [pair for source in sorted(sources) for pair in self._ranked_filters(source)]
        ranked.sort(key=lambda pair: -pair[0])
        return [where for rank, where in ranked if rank > lowest]

    def _ranked_filters(self, source: str) -> Iterator[tuple[int, Filter]]:
        """Yield the rank and the filter of a source, and of each of its criteria."""
        of_source = replace(self._where, source=source)
        yield self._preferences.of_source(source).rank, of_source
        for criterion in self._preferences.criteria_of(source):
            metadata = (*of_source.metadata, (criterion.path, criterion.equals))
            yield RANKS[criterion.level], replace(of_source, metadata=metadata)
