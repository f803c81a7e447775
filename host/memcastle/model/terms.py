"""Prepare text for a word index, the same way for drawers and for queries."""

import re
import unicodedata
from functools import lru_cache

from memcastle.model.deferred import pattern

# Scripts that are written without spaces: Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
UNSPACED = pattern(
    "[\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096\u309d\u309e"
    "\u30a1-\u30fa\u30fc-\u30fe\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\U00020000-\U0003134f]+"
)

# A table for `bytes.translate`, which is the quickest way through a text. It lowers ASCII letters, keeps digits, turns
# the rest of ASCII into spaces, and leaves the bytes of all other characters alone.
_ASCII_FOLD = bytes(code if chr(code).isalnum() else ord(" ") for code in range(128)).lower() + bytes(range(128, 256))
# Only after a Latin letter: in other scripts, a combining mark may make another letter.
_LATIN_ACCENTS = pattern("(?<=[a-z])[\u0300-\u036f]+")
_CACHED_WORDS = 20_000


def fold(text: str) -> str:
    """Return the text with one spelling for full-width letters, ligatures and composed accents."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def is_unspaced(word: str) -> bool:
    """Return whether a word is wholly in a script without spaces."""
    return not word.isascii() and UNSPACED.fullmatch(word) is not None  # The pattern is slow to compile.


def bigrams(run: str) -> list[str]:
    """Return the overlapping pairs of characters in a run: `ab` and `bc` for `abc`."""
    return [run[at : at + 2] for at in range(len(run) - 1)]


def index_text(text: str) -> str:
    """Return the text folded, with each unspaced run as its overlapping pairs and then its last character.

    So every character starts a term, and a query of any length is a phrase or a prefix.
    """
    if text.isascii():
        return text
    return UNSPACED.sub(_spaced_out, fold(text))


def _spaced_out(match: re.Match[str]) -> str:
    run = match[0]
    pairs = " ".join(bigrams(run))
    return f" {pairs} {run[-1]} "


def words(text: str) -> list[str]:
    """Return the words that an index makes of a text, before stemming.

    They are its runs of letters, digits and marks, in lower case and without Latin accents. A script without spaces
    gives overlapping pairs of characters.
    """
    rough_words = text.encode().translate(_ASCII_FOLD).decode().split()
    if text.isascii():
        return rough_words
    # This runs for every word that is indexed or ranked, so it is one comprehension, and ASCII takes the short way.
    return [part for word in rough_words for part in ((word,) if word.isascii() else _non_ascii_words(word))]


@lru_cache(_CACHED_WORDS)
def _non_ascii_words(word: str) -> tuple[str, ...]:
    """Return the words in a run that is not all ASCII. Its punctuation or its script may make it several."""
    decomposed = unicodedata.normalize("NFD", index_text(word).lower())
    unaccented = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", decomposed))
    # The categories are those of letters, numbers and marks.
    spaced = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in unaccented)
    return tuple(spaced.split())
