"""Look a query's terms up in the index, and put something better in place of those that no drawer has."""

from collections.abc import Sequence
from typing import NamedTuple

from memcastle.model import limits
from memcastle.model.frozen import replace
from memcastle.model.queries import Filter
from memcastle.model.text import shorten
from memcastle.palace.backend import Backend
from memcastle.search.query import Query, Term, as_compared, is_identifier, pieces_of, unique_terms, word_term

_MAX_CORRECTIONS = 4  # With more unknown words than this, they are no slips, and guessing would take long.
_SHOWN_CHARS = 60


class LookedUp(NamedTuple):
    """A query as it will be searched for."""

    query: Query
    counts: list[int]
    """For each term, how many drawers have it."""
    total: int
    """About how many drawers there are."""
    notices: list[str]
    """What was changed, if the user should know."""


def look_up(palace: Backend, query: Query, where: Filter, *, may_guess: bool) -> LookedUp:
    """Return the query with its counts. An unknown word is taken apart or, if guessing is allowed, corrected."""
    counts: dict[Term, int] = {}
    total = _count(palace, query.terms, counts)
    terms = unique_terms(piece for term in query.terms for piece in _whole_or_pieces(term, counts[term]))
    terms = terms[: max(len(query.terms), limits.QUERY_TERMS)]
    _count(palace, terms, counts)

    known = [term for term in terms if counts[term]]
    unknown = [term for term in terms if not counts[term]]
    corrections = {}
    if may_guess and 0 < len(unknown) <= _MAX_CORRECTIONS:
        corrections = _corrections(palace, unknown, known, where)
    terms = unique_terms(corrections.get(term, term) for term in terms)
    _count(palace, terms, counts)

    notices = [f"searched for {_shown(new)} in place of {_shown(old)}." for old, new in corrections.items()]
    if query.is_cut:
        notices.append(f"only the first {limits.QUERY_TERMS} words of the query were searched for. Shorten it.")
    return LookedUp(
        replace(query, terms=tuple(terms), exact=_exact_forms(query, terms)),
        [counts[term] for term in terms],
        total,
        notices,
    )


def _exact_forms(typed: Query, terms: Sequence[Term]) -> tuple[str, ...]:
    """Return the query's identifiers, with those that stand in for any that no drawer has."""
    stand_ins = [as_compared(term.typed) for term in terms if term not in typed.terms and is_identifier(term.typed)]
    return tuple(dict.fromkeys([*typed.exact, *stand_ins]))


def _count(palace: Backend, terms: Sequence[Term], counts: dict[Term, int]) -> int:
    """Add to `counts` the terms that it lacks, each by its commonest form. Return about how many drawers there are."""
    uncounted = [term for term in terms if term not in counts]
    if counts and not uncounted:
        return 0
    phrases = [phrase for term in uncounted for phrase in term.lookups]
    phrase_counts, total = palace.words.count(phrases)
    by_phrase = dict(zip(phrases, phrase_counts, strict=True))
    for term in uncounted:
        counts[term] = max(by_phrase[phrase] for phrase in term.lookups)
    return total


def _whole_or_pieces(term: Term, count: int) -> list[Term]:
    if count or term.is_required:
        return [term]
    return [word_term(piece) for piece in pieces_of(term.typed)] or [term]


def _corrections(palace: Backend, unknown: list[Term], known: list[Term], where: Filter) -> dict[Term, Term]:
    """Return a better term for each of the unknown ones that has one."""
    # Most searches have no unknown word.
    from memcastle.embedding.word_ranks import word_rank
    from memcastle.search import spelling

    corrections: dict[Term, Term] = {}
    is_only_word = not known and len(unknown) == 1
    for term in unknown:
        if spelling.may_be_a_short_hash(term):
            better = spelling.as_prefix(palace, term)
        elif not spelling.may_be_mistyped(term):
            better = None
        elif word_rank(as_compared(term.typed)) is not None:
            # It is spelt right, and the palace lacks it. Alone, it may still be the start of what was meant.
            better = spelling.as_prefix(palace, term) if is_only_word else None
        else:
            better = spelling.as_prefix(palace, term) or spelling.respelt(palace, term, known, where)
        if better:
            corrections[term] = better
    return corrections


def _shown(term: Term) -> str:
    return f'"{shorten(term.typed, _SHOWN_CHARS)}"'
