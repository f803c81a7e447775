"""Keep forgotten text from coming back, without keeping the text.

A document that is forgotten whole needs only its id. For one drawer of a longer document that is not
enough, nor is the drawer's hash: an edit nearby, or wrapping its lines anew, would put the same words
into another drawer. So the tombstone holds a short hash, a mark, of every run of six words in it, and
later versions are filed without the runs that are marked.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b

from memcastle.model.serial import Result
from memcastle.model.terms import UNSPACED

STRUCK = "[forgotten]"

_RUN_WORDS = 6
_MARK_BYTES = 5
_ONE_UNSPACED = UNSPACED.pattern.removesuffix("+")
_WORD = re.compile(rf"{_ONE_UNSPACED}|(?:(?!{_ONE_UNSPACED})\w)+")


@dataclass(frozen=True, slots=True)
class Target:
    """What to forget: one drawer, or every document that `source_ids` filed or that lies under `uris`."""

    label: str
    drawer_id: str | None = None
    whole_document: bool = False
    source_ids: list[str] = field(default_factory=list)
    uris: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Forgotten(Result):
    target: str
    documents: int
    drawers: int
    """Counting every version."""
    copies: list[str]
    """Other drawers that hold exactly the same text, as a renamed file leaves behind."""


@dataclass(frozen=True, slots=True)
class Tombstone(Result):
    target: str
    documents: int
    created_at: datetime


def marks_of(texts: Iterable[str]) -> frozenset[int]:
    """A text with fewer words than a run is one shorter run."""
    lists = (_WORD.findall(text) for text in texts)
    return frozenset(mark for words in lists if words for mark in _marks(words, min(len(words), _RUN_WORDS)))


def strike(pieces: Sequence[str], marks: frozenset[int]) -> list[str]:
    """The pieces of one text without its marked runs, which may cross from one piece to the next."""
    found = [list(_WORD.finditer(piece)) for piece in pieces]
    words = [word[0] for each in found for word in each]
    struck = bytearray(len(words))
    for length in {mark >> 8 * _MARK_BYTES for mark in marks}:
        for at, mark in enumerate(_marks(words, length)):
            if mark in marks:
                struck[at : at + length] = b"\1" * length
    flags = iter(struck)
    return [_without(piece, [(word, next(flags)) for word in each]) for piece, each in zip(pieces, found, strict=True)]


def _marks(words: Sequence[str], length: int) -> Iterator[int]:
    """The mark of each run of that length. Its top bits say the length."""
    for at in range(len(words) - length + 1):
        digest = blake2b(" ".join(words[at : at + length]).encode(), digest_size=_MARK_BYTES).digest()
        yield int.from_bytes(bytes([length]) + digest)


def _without(piece: str, words: list[tuple[re.Match[str], int]]) -> str:
    if words and all(is_struck for _, is_struck in words):
        return ""
    parts: list[str] = []
    done, in_run = 0, False
    for word, is_struck in words:
        if is_struck:
            parts += () if in_run else (piece[done : word.start()], STRUCK)
            done = word.end()
        in_run = bool(is_struck)
    return "".join(parts) + piece[done:]
