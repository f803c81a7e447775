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
_CODE_LIKE = re.compile(r"\w_|_\w|::|\w\w\.\w|\d[-.]\w|\w-\d|/.*/|\w(\+\+|#)$")
_SYMBOL = re.compile(r"[_+#*&%$@=<>/\\|^~]")
_FILLERS = frozenset(
    """a about am an and are as at be been but by can could did do does for from had has have he her
    his how i if in into is it its me my of on or our she should so that the their them then there
    they this to us was we were what when where which who why will with would you your""".split()
)


@dataclass(frozen=True, slots=True)
class Query:
    strict: Match
    loose: Match
    """For when `strict` finds nothing: unspaced text and joined words, taken apart."""
    exact: tuple[str, ...]
    """Identifiers, in lower case. The index cannot tell `parse_header` from "parse headers"."""
    names: frozenset[str]
    """The phrases that were typed with a capital. "Williams" and "William" share a stem."""
    literals: tuple[str, ...] = ()
    """Quoted phrases with symbols, such as "C++", of which the index knows only the letters."""


def parse_query(text: str) -> Query | None:
    """`None` if the text has nothing that an index could hold."""
    if not text.strip():
        raise invalid("the query is empty", "Give some words to look for.")
    if len(text) > limits.QUERY_CHARS:
        raise invalid(f"the query is longer than {limits.QUERY_CHARS:,} characters", "Shorten it.")
    text = fold(storable(text))
    required = _unique(_phrase(quoted) for quoted in _QUOTED.findall(text) if _tokens(quoted))
    words = [word for word in _words(_QUOTED.sub(" ", text)) if _tokens(word)]
    telling = [word for word in words if word.lower() not in _FILLERS and not _CONTRACTION.fullmatch(word)]
    words = telling if telling or required else words
    if not required and not words:
        return None
    strict = Match(required, _unique(map(_phrase, words)))
    loose = Match(required, _unique(_phrase(part) for word in words for part in _parts(word)))
    exact = tuple(dict.fromkeys(word.lower() for word in words if _CODE_LIKE.search(word)))
    names = frozenset(_phrase(word).words for word in words if word[0].isupper())
    literals = [" ".join(each.lower().split()) for each in _QUOTED.findall(text) if _SYMBOL.search(each)]
    return Query(strict, loose, exact[: limits.QUERY_TERMS], names, tuple(literals[: limits.QUERY_TERMS]))


def _words(text: str) -> Iterator[str]:
    for word in re.split(r"[\s,;]+", UNSPACED.sub(r" \g<0> ", text)):
        yield _POSSESSIVE.sub("", word.strip("\"'`*?!.:()[]{}<>"))


def _tokens(text: str) -> list[str]:
    """What the index keeps: runs of letters, digits and marks."""
    return "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text).split()


def _parts(word: str) -> list[str]:
    if UNSPACED.fullmatch(word):
        return bigrams(word) or [word]
    return [word] if "_" in word or not word.replace("-", "").replace("/", "").isalpha() else _tokens(word)


def _phrase(text: str) -> Phrase:
    tokens = _tokens(text)[: limits.QUERY_TERMS]
    terms = index_text(" ".join(tokens)).split()
    # In a drawer the last run may go on, so the single character that ends it may start a pair.
    return Phrase(" ".join(terms), prefix=UNSPACED.fullmatch(terms[-1]) is not None)


def _unique(phrases: Iterator[Phrase]) -> tuple[Phrase, ...]:
    return tuple({phrase.words.lower(): phrase for phrase in phrases}.values())[: limits.QUERY_TERMS]
