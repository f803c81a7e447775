"""Read any text as a query. Only two signs mean something: double quotes require a phrase, and `*` ends a prefix."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from memcastle.model import limits
from memcastle.model.deferred import pattern
from memcastle.model.errors import invalid
from memcastle.model.folding import fold_letters
from memcastle.model.frozen import frozen
from memcastle.model.name_parts import is_camel_case, parts_of
from memcastle.model.queries import Match, Phrase
from memcastle.model.terms import UNSPACED, bigrams, fold, index_text, is_unspaced
from memcastle.model.text import storable

_QUOTED = pattern(r'["“”]([^"“”]*)["“”]')
_TRACEBACK_FILE = pattern(r'File "([^"\n]*)"(?=, line \d)')  # Python has put these quotes, and not the user.
_ERROR_MESSAGE = pattern(r"(?i:error|exception|fatal|panic)(?:\[\w{1,20}\])?:|Traceback")
_LINE_SUFFIX = pattern(r"(\.\w+):\d+(?::\d+)?$")
_POSSESSIVE = pattern(r"['’]s$")
_CONTRACTION = pattern(r"\w+['’](t|re|ve|ll|d|m)", re.IGNORECASE)
# Such as `parse_header`, `std::fs`, `os.path`, `1.2`, `utf-8`, `a/b/c` and `C++`.
_CODE_LIKE = pattern(r"\w_|_\w|::|\w\w\.\w|\d[-.]\w|\w-\d|/.*/|\w(\+\+|#)$")
_DIGIT = pattern(r"\d")
_SYMBOL = pattern(r"[_+#*&%$@=<>/\\|^~]")
_PREFIX = pattern(r"[^*]*\w\w\*[?!.]?")  # One star at the end. With one before too, it is emphasis.
_PUNCTUATION_AROUND_WORDS = "\"'`*?!.:()[]{}<>"
STOP_WORDS = frozenset(
    """a about am an and are as at be been but by can could did do does for from had has have he her
    his how i if in into is it its me my of on or our she should so that the their them then there
    they this to us was we were what when where which who why will with would you your""".split()
)

# An index holds stems, which may be shorter than a prefix of their word: `configur` for `configura*`.
_LONGEST_ENDING = 5
_SHORTEST_STEM = 4


@frozen
class Term:
    """One thing that a query asks for: a word, or a quoted phrase."""

    typed: str
    forms: tuple[Phrase, ...]
    """The ways in which a text may have it, starting with the typed one. `resetTimer` may also be "reset timer"."""
    is_required: bool = False
    factor: float = 1
    """Multiplies its weight. It is lower for a guess, and for a word that only frames the question."""

    @property
    def is_name(self) -> bool:
        """Whether it was typed with a capital. "Williams" and "William" share a stem, but are different names."""
        return not self.is_required and (self.typed[0].isupper() or is_camel_case(self.typed))

    @property
    def lookups(self) -> list[Phrase]:
        """What to ask a word index for, so as to miss none of the forms."""
        return list(dict.fromkeys(lookup for form in self.forms for lookup in _lookups(form)))


@frozen
class Query:
    """A parsed query: what to ask the index for, and what only the ranking can check."""

    terms: tuple[Term, ...] = ()
    """The quoted phrases, and then the other words. It is empty if the text has nothing that an index could hold."""
    exact: tuple[str, ...] = ()
    """Identifiers, folded and in lower case. The index cannot tell `parse_header` from "parse headers"."""
    literals: tuple[str, ...] = ()
    """Quoted phrases with symbols, such as "C++", of which the index knows only the letters."""
    is_cut: bool = False
    """Whether the text has more words than a query may have."""

    @property
    def is_only_identifiers(self) -> bool:
        """Whether every word is a name from code, or has a digit."""
        typed = [term.typed for term in self.terms]
        return bool(typed) and all(is_identifier(word) or is_camel_case(word) or _DIGIT.search(word) for word in typed)

    @property
    def match(self) -> Match:
        """What a backend is to look for."""
        required = [lookup for term in self.terms if term.is_required for lookup in term.lookups]
        optional = [lookup for term in self.terms if not term.is_required for lookup in term.lookups]
        return Match(tuple(required), tuple(optional))


def check_query(text: str) -> None:
    """Raise `InvalidInput` if the text of a query is empty or too long."""
    if not text.strip():
        raise invalid("the query is empty", "Give some words to look for.")
    if len(text) > limits.QUERY_CHARS:
        raise invalid(f"the query is longer than {limits.QUERY_CHARS:,} characters", "Shorten it.")


def parse_query(text: str) -> Query:
    """Return the query that a text asks."""
    text = _TRACEBACK_FILE.sub(r"File \1", fold(storable(text)))
    quotations = [quoted for quoted in _QUOTED.findall(text) if _tokens(quoted)]
    required = unique_terms(Term(quoted, (phrase_of(quoted),), is_required=True) for quoted in quotations)

    words = [word for word in _words(_QUOTED.sub(" ", text)) if _tokens(word)]
    keywords = [word for word in words if not _is_stop_word(word)]
    if keywords or required:  # Stop words count only in a query that has nothing else.
        words = keywords
    optional = unique_terms(map(word_term, words))

    identifiers = dict.fromkeys(as_compared(word) for word in words if is_identifier(word))
    literals = [" ".join(as_compared(quoted).split()) for quoted in quotations if _SYMBOL.search(quoted)]
    lengths = [len(required), len(optional), *(len(_tokens(typed)) for typed in (*quotations, *words))]
    return Query(
        terms=(*required[: limits.QUERY_TERMS], *optional[: limits.QUERY_TERMS]),
        exact=tuple(identifiers)[: limits.QUERY_TERMS],
        literals=tuple(literals)[: limits.QUERY_TERMS],
        is_cut=max(lengths) > limits.QUERY_TERMS,
    )


def unquoted_error(text: str) -> str | None:
    """Return the text without its double quotes, if it is an error message, which may have come with them."""
    if _QUOTED.search(text) and _ERROR_MESSAGE.search(_QUOTED.sub(" ", text)):
        return _QUOTED.sub(r" \1 ", text)
    return None


def without_line(word: str) -> str:
    """Return a path without the `:line` or `:line:column` that follows it."""
    return _LINE_SUFFIX.sub(r"\1", word)


def word_term(word: str) -> Term:
    """Return the term for a word as it was typed, which is a prefix if it ends with `*`."""
    bare = word.removesuffix("*")
    forms = [phrase_of(bare)]
    if is_camel_case(bare):
        forms.append(phrase_of(" ".join(parts_of(bare))))
    if bare != word:
        forms = [form._replace(prefix=True) for form in forms]
    return Term(word, tuple(forms))


def pieces_of(word: str) -> list[str]:
    """Return what to look for in place of a word that no drawer has whole. Numbers and plain names have no pieces.

    Those are the pairs of an unspaced run, the parts of `read-only`, or the last step of a path or a dotted name.
    """
    if is_unspaced(word):
        return bigrams(word) if len(word) > 2 else []
    if not word.isalpha() and word.replace("-", "").replace("/", "").isalpha():
        return _tokens(word)
    last_step = re.split(r"[/\\]|::", without_line(word))[-1]
    if last_step != word and is_identifier(last_step):
        return [last_step]
    last_name = word.rpartition(".")[2]
    if last_name != word and (is_camel_case(last_name) or is_identifier(last_name)):
        return [last_name]
    return []


def phrase_of(text: str) -> Phrase:
    """Return the phrase that an index would make of a text."""
    tokens = _tokens(text)[: limits.QUERY_TERMS]
    terms = index_text(" ".join(tokens)).split() or ["_"]
    # In a drawer the last run may go on, so the single character that ends it may start a pair.
    return Phrase(" ".join(terms), prefix=is_unspaced(terms[-1]))


def unique_terms(terms: Iterable[Term]) -> list[Term]:
    """Return the terms without repeats in any letter case."""
    by_phrase = {(term.forms[0].words.lower(), term.forms[0].prefix, term.is_required): term for term in terms}
    return list(by_phrase.values())


def as_compared(text: str) -> str:
    """Return a text spelt as identifiers and literals are when they are compared."""
    return fold_letters(text).lower()


def _lookups(form: Phrase) -> Iterator[Phrase]:
    yield form
    last_word = form.words.rpartition(" ")[2]
    if form.prefix and last_word.isascii():
        for ending in range(1, min(_LONGEST_ENDING, len(last_word) - _SHORTEST_STEM) + 1):
            yield Phrase(form.words[:-ending])


def is_identifier(word: str) -> bool:
    """Return whether a word looks like code, and so should be matched exactly."""
    return not word.endswith("*") and _CODE_LIKE.search(word) is not None


def _is_stop_word(word: str) -> bool:
    return word.lower() in STOP_WORDS or _CONTRACTION.fullmatch(word) is not None


def _words(text: str) -> Iterator[str]:
    """Yield the words as they were typed, without `'s` or the punctuation around them. An unspaced run is one word."""
    spaced = text if text.isascii() else UNSPACED.sub(r" \g<0> ", text)
    for word in re.split(r"[\s,;]+", spaced):
        bare = _POSSESSIVE.sub("", word.strip(_PUNCTUATION_AROUND_WORDS))
        yield f"{bare}*" if _PREFIX.fullmatch(word) else bare


def _tokens(text: str) -> list[str]:
    """Return what the index keeps of a text: its runs of letters, digits and marks."""
    return "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in text).split()
