"""Tell how common a word is in text at large, by its place among the static vectors' tokens, which go by frequency.

A hook asks about a few dozen words. So the vocabulary is searched and not parsed.
"""

import json
from functools import cache
from pathlib import Path

TOKENS = 32_000

_FILE = Path(__file__).parent / "_table" / "tokenizer.json"
_VOCABULARY_BYTES = 746_527  # The file is pinned. Its vocabulary ends here, and has lines such as `"▁term": 1840,`.


def token_ranks() -> dict[str, int]:
    """Return the rank of every token, which is its row in the table of static vectors."""
    _, _, entries = _vocabulary().rpartition(b'"vocab":')
    ranks: dict[str, int] = json.loads(entries.rstrip(b",\n "))
    return ranks


def word_rank(word: str) -> int | None:
    """Return the rank of a word in lower case, which is lower the commoner it is, or `None` if it is no token."""
    vocabulary = _vocabulary()
    key = f'"▁{word}": '.encode()
    start = vocabulary.find(key)
    if start < 0:
        return None
    end = vocabulary.index(b"\n", start)
    return int(vocabulary[start + len(key) : end].rstrip(b","))


@cache
def _vocabulary() -> bytes:
    with _FILE.open("rb") as file:
        return file.read(_VOCABULARY_BYTES)
