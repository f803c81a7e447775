"""Find what was meant by a word that no drawer has: the start of a longer word, or a close spelling."""

import re
import string
from collections.abc import Sequence
from functools import cache

from memcastle.model.drawers import Drawer, searched_title_of
from memcastle.model.folding import folded_words
from memcastle.model.frozen import replace
from memcastle.model.name_parts import name_parts, snake_names
from memcastle.model.queries import Filter, Match, Phrase
from memcastle.model.slips import one_slip_from
from memcastle.model.weights import rarities
from memcastle.palace.backend import Backend
from memcastle.palace.optional import TERMS
from memcastle.search.matching import Matcher
from memcastle.search.query import Term, word_term

_MIN_LETTERS = 4  # A shorter word is close to too many others.
_MAX_LETTERS = 40
_LETTERS_FOR_ANY_SLIP = 6
_LETTERS_FOR_A_WRONG_START = 8
_LETTERS_FOR_TWO_SLIPS = 10
_SAMPLED_PREFIX_LETTERS = (3, 4, 6)
_SAMPLE_DRAWERS = 20
_GUESS_FACTOR = 0.8
_SHORT_HASH = re.compile(r"(?=.*[a-f])[0-9a-f]{7,39}")


def may_be_mistyped(term: Term) -> bool:
    """Return whether a term is a word or a name of the kind that people mistype. A number or an id is not."""
    letters = term.typed.replace("_", "")
    is_plain = not term.is_required and not term.forms[0].prefix
    return is_plain and letters.isalpha() and _MIN_LETTERS <= len(letters) <= _MAX_LETTERS


def may_be_a_short_hash(term: Term) -> bool:
    """Return whether a term could be the start of a commit's hash."""
    return not term.is_required and _SHORT_HASH.fullmatch(term.typed) is not None


def as_prefix(palace: Backend, term: Term) -> Term | None:
    """Return the term as a prefix, if that finds anything."""
    longer = replace(word_term(f"{term.typed}*"), factor=term.factor * _GUESS_FACTOR)
    counts, _ = palace.words.count(longer.forms)
    return longer if any(counts) else None


def respelt(palace: Backend, term: Term, context: Sequence[Term], where: Filter) -> Term | None:
    """Return the term for the closest word that some drawer has. Of equally close ones, the best beside `context` wins.

    An index holds only stems, so the word itself is taken from a sample of the drawers that may have it.
    """
    word = "".join(folded_words(term.typed))
    guesses = [Phrase(word[:letters], prefix=True) for letters in _SAMPLED_PREFIX_LETTERS if letters < len(word)]
    terms = TERMS.find(palace)
    if terms:
        alphabet = sorted({*string.ascii_lowercase, *word})
        guesses += terms.present([Phrase(guess) for guess in dict.fromkeys(one_slip_from(word, alphabet))])
    phrases = [*guesses, *(other.forms[0] for other in context), *term.forms[1:], *_parts(term)]
    counts, total = palace.words.count(phrases)
    if not any(counts[: len(guesses)]):
        return None
    sample = palace.words.search(Match((), tuple(phrases)), rarities(counts, total), where, _SAMPLE_DRAWERS)
    closest = _closest(word, sample, Matcher(context))
    if closest is None and context:  # The context may have crowded every guess out.
        return respelt(palace, term, (), where)
    return replace(word_term(closest), factor=term.factor * _GUESS_FACTOR) if closest else None


def _parts(term: Term) -> list[Phrase]:
    """Return the parts of a name such as `parse_haeder`, of which the others lead to the right one."""
    parts = term.forms[-1].words.split()
    return [Phrase(part) for part in parts] if len(parts) > 1 else []


def _closest(word: str, drawers: Sequence[Drawer], context: Matcher) -> str | None:
    """Return the drawers' word that is the fewest slips from `word`, and the first such, if any is likely meant."""
    from rapidfuzz.distance import OSA  # It is slow to load, and many an unknown word has nothing near it.

    allowed = 2 if len(word) >= _LETTERS_FOR_TWO_SLIPS else 1
    slips: dict[str, int] = {}
    distance_to = cache(lambda other: OSA.distance(word, other.replace("_", ""), score_cutoff=allowed))
    for drawer in drawers:
        close = [other for other in _words_of(drawer) if distance_to(other) <= allowed and other not in slips]
        is_in_context = bool(close) and any(context.find(drawer.content).positions)
        for other in close:
            if _is_likely_slip(word, other, is_in_context):
                slips[other] = distance_to(other)
    # People drop letters more often than they add them.
    return min(slips, key=lambda other: (slips[other], len(other) < len(word)), default=None)


def _is_likely_slip(typed: str, meant: str, is_in_context: bool) -> bool:
    """Return whether one word is more likely a slip for a close one than a word of its own, as `helm` is beside `hell`.

    `is_in_context` says that the close one stands with other words of the query.
    """
    if len(typed) >= _LETTERS_FOR_A_WRONG_START:
        return True
    if typed[0] != meant[0]:
        return sorted(typed) == sorted(meant)
    has_the_same_letters = set(typed) == set(meant)  # Two were swapped, or one was doubled.
    return len(typed) >= _LETTERS_FOR_ANY_SLIP or is_in_context or has_the_same_letters or len(meant) > len(typed)


def _words_of(drawer: Drawer) -> list[str]:
    """Return a drawer's words, each once, with the parts of `camelCase` names, and `snake_case` names whole."""
    text = f"{searched_title_of(drawer)} {drawer.content}"
    words = [*folded_words(text), *name_parts(text), *snake_names(text.lower())]
    return [word for word in dict.fromkeys(words) if word.replace("_", "").isalpha()]
