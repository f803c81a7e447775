"""Porter's stems, from SQLite's own stemmer, so that every backend and the ranking agree."""

import threading

import apsw

_REMEMBERED = 200_000


class _Stems(dict[str, str]):
    def __init__(self) -> None:
        self._stemmer = apsw.Connection(":memory:").fts5_tokenizer("porter", ["ascii"])
        self._lock = threading.Lock()

    def __missing__(self, word: str) -> str:
        with self._lock:
            if len(self) >= _REMEMBERED:
                self.clear()
            tokens = [*self._stemmer(word.encode(), apsw.FTS5_TOKENIZE_DOCUMENT, None)]
            stem = self[word] = str(tokens[0][-1]) if tokens else word
        return stem


stem = _Stems().__getitem__
"""Of one of `terms.words`."""
