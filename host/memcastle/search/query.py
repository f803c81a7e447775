"""Read any text as a query. Only double quotes mean something: the phrase must be there."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from memcastle.model import limits
from memcastle.model.errors import invalid
from memcastle.model.queries import Match, Phrase
from memcastle.model.terms import UNSPACED, bigrams, fold, index_text
from memcastle.model.text import storable

_QUOTED = re.compile(r'["“”]([^"“”]*)["“”]')
_POSSESSIVE = re.compile(r"['’]s$")
_CONTRACTION = re.compile(r"\w+['’](t|re|ve|ll|d|m)", re.IGNORECASE)
# Such as `parse_header`, `std::fs`, `os.path`, `1.2`, `utf-8`, `a/b/c` and `C++`.
_CODE_LIKE = re.compile(r"\w_|_\w|::|\w\w\.\w|\d[-.]\w|\w-\d|/.*/|\w(\+\+|#)$")
_SYMBOL = re.compile(r"[_+#*&%$@=<>/\\|^~]")
_PUNCTUATION_AROUND_WORDS = "\"'`*?!.:()[]{}<>"
_STOP_WORDS = frozenset(
    """a about am an and are as at be been but by can could did do does for from had has have he her
    his how i if in into is it its me my of on or our she should so that the their them then there
    they this to us was we were what when where which who why will with would you your""".split()
)


@dataclass(frozen=True, slots=True)
class Query:
    """A parsed query: what to ask the index for, and what only the ranking can check."""

    strict: Match
    """What to look for first: the quoted phrases are required, and each other word is optional."""
    loose: Match
    """What to look for if `strict` finds nothing. Unspaced text and joined words are taken apart."""
    exact: tuple[str, ...]
    """Identifiers, in lower case. The index cannot tell `parse_header` from "parse headers"."""
    names: frozenset[str]
    """The phrases that were typed with a capital. "Williams" and "William" share a stem."""
    literals: tuple[str, ...] = ()
    """Quoted phrases with symbols, such as "C++", of which the index knows only the letters."""


def parse_query(text: str) -> Query | None:
    """Return the query that a text asks, or `None` if it has nothing that an index could hold.

    Raises `InvalidInput` if the text is empty or too long.
    """
    if not text.strip():
        raise invalid("the query is empty", "Give some words to look for.")
    if len(text) > limits.QUERY_CHARS:
        raise invalid(f"the query is longer than {limits.QUERY_CHARS:,} characters", "Shorten it.")
    text = fold(storable(text))
    quotations = _QUOTED.findall(text)
    required = _unique(_phrase(quoted) for quoted in quotations if _tokens(quoted))

    words = [word for word in _words(_QUOTED.sub(" ", text)) if _tokens(word)]
    keywords = [word for word in words if not _is_stop_word(word)]
    if keywords or required:  # Stop words count only in a query that has nothing else.
        words = keywords
    if not required and not words:
        return None

    identifiers = dict.fromkeys(word.lower() for word in words if _CODE_LIKE.search(word))
    literals = [" ".join(quoted.lower().split()) for quoted in quotations if _SYMBOL.search(quoted)]
    return Query(
        strict=Match(required, _unique(map(_phrase, words))),
        loose=Match(required, _unique(_phrase(part) for word in words for part in _loose_parts(word))),
        exact=tuple(identifiers)[: limits.QUERY_TERMS],
        names=frozenset(_phrase(word).words for word in words if word[0].isupper()),
        literals=tuple(literals)[: limits.QUERY_TERMS],
    )


def _is_stop_word(word: str) -> bool:
    return word.lower() in _STOP_WORDS or _CONTRACTION.fullmatch(word) is not None


def _words(text: str) -> Iterator[str]:
    """Yield the words as they were typed, without `'s` or the punctuation around them. An unspaced run is one word."""
    spaced = UNSPACED.sub(r" \g<0> ", text)
    for word in re.split(r"[\s,;]+", spaced):
        yield _POSSESSIVE.sub("", word.strip(_PUNCTUATION_AROUND_WORDS))


def _tokens(text: str) -> list[str]:
    """Return what the index keeps of a text: its runs of letters, digits and marks."""
    return "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in text).split()


def _loose_parts(word: str) -> list[str]:
    """Return the pairs of an unspaced run, or the parts of a word such as `read-only`. Code and numbers stay whole."""
    if UNSPACED.fullmatch(word):
        return bigrams(word) or [word]
    has_only_letters = word.replace("-", "").replace("/", "").isalpha()
    return _tokens(word) if has_only_letters else [word]


def _phrase(text: str) -> Phrase:
    tokens = _tokens(text)[: limits.QUERY_TERMS]
    terms = index_text(" ".join(tokens)).split()
    # In a drawer the last run may go on, so the single character that ends it may start a pair.
    return Phrase(" ".join(terms), prefix=UNSPACED.fullmatch(terms[-1]) is not None)


def _unique(phrases: Iterator[Phrase]) -> tuple[Phrase, ...]:
    """Return the phrases without repeats in any letter case, and no more than a query may have."""
    by_words = {phrase.words.lower(): phrase for phrase in phrases}
    return tuple(by_words.values())[: limits.QUERY_TERMS]
