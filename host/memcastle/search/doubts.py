"""Say when the hits of a search are unlikely to be what was asked for."""

from collections.abc import Iterator, Sequence

from memcastle.model.ids import is_short_id
from memcastle.model.names import is_uuid
from memcastle.model.text import shorten
from memcastle.search.fusion import Candidate
from memcastle.search.hints import Hints
from memcastle.search.lexical import Scorer
from memcastle.search.lifts import is_in_issue, is_in_period
from memcastle.search.query import Query

_LEADING_HITS = 5

# The hits are weak unless one of those reaches one of these.
_MIN_SHARE_OF_WORDS = 0.45  # By weight, of the words that the question is about.
_MIN_STATIC_SCORE = 0.42
_MIN_COSINE = 0.5
_MIN_LIFT = 0.7

_WORDS_NAMED = 5
_WORD_CHARS = 40


def doubts(ranked: Sequence[Candidate], scorer: Scorer, counts: Sequence[int], hints: Hints) -> Iterator[str]:
    """Yield a sentence for each thing asked for that the leading hits lack. `counts` has each term's drawers."""
    leading = ranked[:_LEADING_HITS]
    issue = hints.issue
    if issue:
        if not any(is_in_issue(candidate.drawer, issue) for candidate in leading):
            yield f"found no issue or pull request {issue.repository or ''}#{issue.number} among what was mined."
        return
    if not leading:
        yield from _advice(scorer.query)
        return
    terms = scorer.query.terms
    subject = {number for number, term in enumerate(terms) if hints.is_subject(term)}
    if not subject:
        if hints.period and not any(is_in_period(candidate.drawer, hints.period) for candidate in leading):
            yield "found nothing from that time. These hits are from others."
        return
    if any(_is_convincing(candidate, scorer, subject) for candidate in leading):
        return
    unknown = [f'"{shorten(terms[term].typed, _WORD_CHARS)}"' for term in sorted(subject) if not counts[term]]
    if unknown:
        yield f"these hits are weak: nothing in the palace has {' or '.join(unknown[:_WORDS_NAMED])}."
    else:
        yield "these hits are weak: each has only a small part of the question."


def _advice(query: Query) -> Iterator[str]:
    """Yield what to try after a query that found nothing, if its form suggests anything."""
    if any(term.is_required for term in query.terms):
        yield "what is in double quotes must be there as it stands. Leave them out to search by its words."
    elif len(query.terms) == 1 and (is_uuid(query.terms[0].typed) or is_short_id(query.terms[0].typed)):
        yield f"if that is the id of a drawer or a session, try `memcastle show {query.terms[0].typed}`."


def _is_convincing(candidate: Candidate, scorer: Scorer, subject: set[int]) -> bool:
    """Return whether a hit has much of the subject's weight, fits a hint well, or means much the same."""
    found = set(filter(scorer.read(candidate.drawer).has, subject))
    has_the_words = scorer.share_of_weight(found) >= _MIN_SHARE_OF_WORDS * scorer.share_of_weight(subject)
    is_near = bool(candidate.passages) and candidate.cosine >= _MIN_COSINE
    return has_the_words or candidate.lift >= _MIN_LIFT or is_near or candidate.static >= _MIN_STATIC_SCORE
