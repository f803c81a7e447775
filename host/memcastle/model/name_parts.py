"""Take `camelCase` names apart, so that they are found by their words. An index splits `snake_case` by itself."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from memcastle.model.folding import folded_words

_MAX_NAME_BYTES = 80  # What is longer is encoded data, and no name.
_CACHED_NAMES = 50_000

# A table for `bytes.translate` that leaves only the shape of a text: `A` for a capital, `a` for any other byte of a
# word, and a space for the rest. A pattern that starts with `A` is several times quicker than any over the text.
_SHAPES = bytes(
    ord("A") if bytes([code]).isupper() else ord("a") if code > 127 or bytes([code]).isalnum() else ord(" ")
    for code in range(256)
)
# In a shape, the first hump of a word and all that follows it.
_FROM_HUMP = re.compile(rb"A(?:(?<=aA)|Aaa)[aA]*+")
# Before the capital in `resetTimer`, and before the last one in `HTTPServer`, but not in `URLs`.
_HUMP = re.compile(r"(?<=[^\WA-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SNAKE_NAME = re.compile(r"\b_*+[^\W_]++(?:_[^\W_]++)+")
_WORD = re.compile(r"[^\W_]+")


def is_camel_case(word: str) -> bool:
    """Return whether a word is one name that has several parts, such as `resetTimer` or `HTTPServer`."""
    return word.isalnum() and _HUMP.search(word) is not None


def camel_names(text: str) -> list[str]:
    """Return the names in a text that have several parts, such as `resetTimer` and `HTTPServer`, each once."""
    return list(chain.from_iterable(map(_names_in, _runs_with_humps(text))))


def snake_names(text: str) -> list[str]:
    """Return the names in a text whose parts are joined by `_`."""
    if "_" not in text:
        return []
    # The pattern tries every word, so it is given only those that may match.
    return _SNAKE_NAME.findall(" ".join([word for word in text.split() if "_" in word]))


@lru_cache(_CACHED_NAMES)
def _names_in(run: bytes) -> list[str]:
    """Return the names in a run of bytes, which may also hold punctuation from beyond ASCII."""
    return [word for word in _WORD.findall(run.decode()) if _HUMP.search(word)]


@lru_cache(_CACHED_NAMES)
def parts_of(name: str) -> tuple[str, ...]:
    """Return the folded words of a name: `reset` and `timer` for `resetTimer` or `reset_timer`."""
    return tuple(folded_words(_HUMP.sub(" ", name)))


def name_parts(text: str) -> list[str]:
    """Return the parts of all the `camelCase` names in a text, which an index holds beside the text's words."""
    return list(chain.from_iterable(map(_parts_in, _runs_with_humps(text))))


@lru_cache(_CACHED_NAMES)
def _parts_in(run: bytes) -> list[str]:
    if run.isascii():  # Then it is one word, and only its case needs folding.
        parts = _HUMP.sub(" ", run.decode()).lower().split()
        return parts if len(parts) > 1 else []
    return [part for name in _names_in(run) for part in parts_of(name)]


def _runs_with_humps(text: str) -> Iterable[bytes]:
    """Return the runs of letters and digits that have a capital after a small letter, each once."""
    data = text.encode()
    shape = data.translate(_SHAPES)
    ends = map(re.Match.end, _FROM_HUMP.finditer(shape))
    runs = [data[shape.rfind(b" ", 0, end) + 1 : end] for end in ends]
    return [run for run in dict.fromkeys(runs) if len(run) <= _MAX_NAME_BYTES]
