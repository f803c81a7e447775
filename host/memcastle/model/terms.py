"""Prepare text for a word index, the same way for drawers and for queries."""

import re
import unicodedata
from functools import lru_cache

# Scripts that are written without spaces: Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
UNSPACED = re.compile(
    "[\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096\u309d\u309e"
    "\u30a1-\u30fa\u30fc-\u30fe\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\U00020000-\U0003134f]+"
)


_ASCII_FOLD = bytes(c if c > 127 else ord(chr(c).lower()) if chr(c).isalnum() else 32 for c in range(256))
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")


def fold(text: str) -> str:
    """One spelling for full-width letters, ligatures and composed accents."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def bigrams(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def index_text(text: str) -> str:
    """Unspaced runs become overlapping pairs, then their last character.

    So every character starts a term, and a query of any length is a phrase or a prefix.
    """
    if text.isascii():
        return text
    return UNSPACED.sub(lambda run: f" {' '.join(bigrams(run[0]))} {run[0][-1]} ", fold(text))


def words(text: str) -> list[str]:
    """What an index makes of a text, before stemming: runs of letters, digits and marks, in lower
    case and without Latin accents."""
    found = text.encode().translate(_ASCII_FOLD).decode().split()
    if text.isascii():
        return found
    return [part for word in found for part in ((word,) if word.isascii() else _parts(word))]


@lru_cache(20_000)
def _parts(word: str) -> tuple[str, ...]:
    plain = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFD", index_text(word).lower()))
    letters = unicodedata.normalize("NFC", plain)
    return tuple("".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in letters).split())
