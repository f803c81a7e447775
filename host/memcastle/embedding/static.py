"""Give words static vectors: each token has one row in a table, and a word is the sum of its tokens.

No model runs, so a search can afford this for every word of its candidates, and nothing has to be stored.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memcastle.embedding.word_ranks import token_ranks

Matrix = NDArray[np.float32]
"""A row for each word."""

_FOLDER = Path(__file__).parent / "_table"
_SHAPE = (32_000, 256)
_HEADER_BYTES = 96  # The file is pinned, so its header need not be read.
_WORD_START = "▁"
_LONGEST_TOKEN = 16
_MAX_WORD_CHARS = 32  # What is longer is encoded data, and its start is enough.
_MIN_LISTED_LETTERS = 3


class WordVectors:
    """The table. Its methods take words in lower case, as `folding.folded_words` gives them."""

    def __init__(self) -> None:
        table = np.memmap(_FOLDER / "table.safetensors", "<f2", "r", _HEADER_BYTES, _SHAPE)
        self._table = np.asarray(table)
        self._rows = token_ranks()

    def is_common(self, word: str) -> bool:
        """Return whether a word is common enough to be one token."""
        return _WORD_START + word in self._rows

    def of(self, words: Sequence[str]) -> Matrix:
        """Return the words' vectors. A word that says more has a longer one."""
        if not words:
            return np.zeros((0, _SHAPE[1]), np.float32)
        tokens = [self._tokens(word) for word in words]
        starts = [0, *accumulate(map(len, tokens[:-1]))]
        token_vectors = self._table[list(chain.from_iterable(tokens))].astype(np.float32)
        return np.add.reduceat(token_vectors, starts)

    def neighbours(self, words: Sequence[str], count: int, min_cosine: float) -> list[list[str]]:
        """Return for each word the `count` common words that are nearest to it, nearest first."""
        listed, vectors = self._common_words
        found = []
        for cosines in unit(self.of(words)) @ vectors.T:
            near = np.flatnonzero(cosines >= min_cosine)
            nearest = near[np.argsort(-cosines[near], kind="stable")[:count]]
            found.append([listed[row] for row in nearest])
        return found

    @cached_property
    def _common_words(self) -> tuple[list[str], Matrix]:
        """The tokens that are whole words in lower case, and their vectors."""
        starting = [token[1:] for token in self._rows if token.startswith(_WORD_START)]
        words = [word for word in starting if len(word) >= _MIN_LISTED_LETTERS and word.isalpha() and word.islower()]
        rows = [self._rows[_WORD_START + word] for word in words]
        return words, unit(self._table[rows].astype(np.float32))

    def _tokens(self, word: str) -> list[int]:
        """Return the rows of a word's tokens, taking the longest that fits each time.

        The tokenizer's own merges cut a rare word a little differently, but take longer to load than a search takes.
        """
        rest = _WORD_START + word[:_MAX_WORD_CHARS]
        rows = []
        while rest:
            piece = rest[:_LONGEST_TOKEN]
            while piece and piece not in self._rows:
                piece = piece[:-1]
            if piece:
                rows.append(self._rows[piece])
            else:
                rows += [self._rows[f"<0x{byte:02X}>"] for byte in rest[0].encode()]
            rest = rest[len(piece) or 1 :]
        return rows


@cache
def word_vectors() -> WordVectors:
    """Return the table, which is opened once for each process."""
    return WordVectors()


def unit(vectors: Matrix) -> Matrix:
    """Return the vectors scaled to length 1. One of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    scaled: Matrix = vectors / np.maximum(lengths, np.finfo(np.float32).tiny)[:, None]
    return scaled
