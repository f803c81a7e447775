"""Porter's stems, from SQLite's own stemmer, so that every backend and the ranking agree."""

import threading

import apsw

_CACHED_WORDS = 200_000


class _Stems(dict[str, str]):
    """A cache of stems that fills itself. It is a dict, so that a word which it has costs no call into Python."""

    def __init__(self) -> None:
        self._stemmer = apsw.Connection(":memory:").fts5_tokenizer("porter", ["ascii"])
        self._lock = threading.Lock()

    def __missing__(self, word: str) -> str:
        with self._lock:
            if len(self) >= _CACHED_WORDS:
                self.clear()
            tokens = list(self._stemmer(word.encode(), apsw.FTS5_TOKENIZE_DOCUMENT, None))
            stem = str(tokens[0][-1]) if tokens else word  # A token is its start, its end and its text.
            self[word] = stem
        return stem


stem = _Stems().__getitem__
"""Return the stem of a word, which must be one that `terms.words` gave."""
