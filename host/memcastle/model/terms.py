"""Prepare text for a word index, the same way for drawers and for queries."""

import re
import unicodedata

# Scripts that are written without spaces: Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
UNSPACED = re.compile(
    "[\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096\u309d\u309e"
    "\u30a1-\u30fa\u30fc-\u30fe\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\U00020000-\U0003134f]+"
)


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
