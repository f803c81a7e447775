"""Fold case and accents in every script, for drawers and queries alike.

`terms.words` folds only Latin accents, and cannot change, since other backends index by it. These functions go further,
for the ranking and for a backend that has the optional part `terms`.
"""

import re
import unicodedata
from functools import lru_cache

from memcastle.model.terms import index_text, words

_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_CACHED_RUNS = 50_000

# The combining classes of the marks that people leave out when they type: overlays, the Indic nukta, the vowel points
# of Hebrew, Arabic and Syriac, and accents. The rest make other letters, as Thai's vowels and kana's voicing do.
_OPTIONAL_MARKS = frozenset([1, 7, *range(10, 37), *range(200, 241)])
_TATWEEL = "\u0640"  # It only stretches an Arabic word.


def fold_letters(text: str) -> str:
    """Return the text with every letter beyond ASCII in its plainest form: `Łódź` gives `lodz`, and `ß` gives `ss`.

    ASCII keeps its case, which every index folds by itself.
    """
    if text.isascii():
        return text
    return _NON_ASCII.sub(lambda run: _fold_run(run[0]), text)


def folded_text(text: str) -> str:
    """Return what `terms.index_text` does, with the letters folded."""
    if text.isascii():
        return text
    return _NON_ASCII.sub(lambda run: _indexed_run(run[0]), text)


def folded_words(text: str) -> list[str]:
    """Return what `terms.words` does, with the letters folded."""
    return words(fold_letters(text))


@lru_cache(_CACHED_RUNS)
def _indexed_run(run: str) -> str:
    return index_text(_fold_run(run))


@lru_cache(_CACHED_RUNS)
def _fold_run(run: str) -> str:
    """Fold a run of characters of which none is ASCII."""
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", run).casefold())
    return unicodedata.normalize("NFC", "".join(map(_plain, decomposed)))


def _plain(char: str) -> str:
    """Return nothing for an optional mark, ASCII for a Latin letter such as `ø` or `ł`, and else the character."""
    if unicodedata.combining(char) in _OPTIONAL_MARKS or char == _TATWEEL:
        return ""
    if char.isascii() or not unicodedata.name(char, "").startswith("LATIN"):
        return char
    from anyascii import anyascii  # Most texts never need it.

    letters = anyascii(char).lower()
    return letters if letters.isalpha() else char
