"""Keep any one thread from taking all the top hits."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from memcastle.model.drawers import Drawer, thread_of
from memcastle.search.fusion import Candidate

HITS_PER_THREAD = 3


def spread(best_first: Sequence[Candidate]) -> list[Candidate]:
    """Put each thread's best three first, and the rest after all of those. Scores are lowered so that they descend."""
    taken: Counter[Hashable] = Counter()
    leading: list[Candidate] = []
    trailing: list[Candidate] = []
    for candidate in best_first:
        thread = thread_of(candidate.drawer)
        taken[thread] += 1
        (leading if taken[thread] <= HITS_PER_THREAD else trailing).append(candidate)
    for candidate in trailing:
        candidate.score = min(candidate.score, leading[-1].score)
    return [*leading, *trailing]


def places_filled(drawers: Iterable[Drawer]) -> int:
    """Return how many hits some drawers can give before any thread has more than its share."""
    return sum(min(count, HITS_PER_THREAD) for count in Counter(map(thread_of, drawers)).values())
