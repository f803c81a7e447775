"""Embeddings, as the palace keeps them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memcastle.model.serial import Result

Vector = bytes
"""One signed byte for each dimension. Only its direction means anything."""


@dataclass(frozen=True, slots=True)
class Space(Result):
    """The vectors of one model. They are never compared with those of another."""

    id: str
    model: str
    dimensions: int


class Passage(NamedTuple):
    start: int
    """In characters, within its drawer."""
    key: int


class Closeness(NamedTuple):
    cosine: float
    start: int


def key_of(text: str) -> int:
    """Passages of equal text share one vector."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def quantized(numbers: Sequence[float]) -> Vector:
    largest = max(map(abs, numbers))
    return bytes(round(each / largest * 127) & 0xFF for each in numbers)
