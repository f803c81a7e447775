"""Embeddings, as the palace keeps them."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from memcastle.model.frozen import frozen
from memcastle.model.serial import Result

Vector = bytes
"""An embedding, as one signed byte for each dimension. Only its direction means anything."""


@frozen
class Space(Result):
    """The vectors of one model. They are never compared with those of another."""

    id: str
    model: str
    dimensions: int


class Passage(NamedTuple):
    """A part of a drawer that has one vector."""

    start: int
    """Where it starts in the drawer's text, in characters."""
    key: int
    """The hash of its text, under which its vector is stored."""


class Closeness(NamedTuple):
    """The cosine between a query and the passage that starts at `start` in its drawer."""

    cosine: float
    start: int


def key_of(text: str) -> int:
    """Return the key of a passage's text, as a signed 64-bit number. Passages of equal text share one vector."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def quantized(numbers: Sequence[float]) -> Vector:
    """Return a model's output as a vector, scaled so that its largest component is 127 or -127."""
    largest = max(map(abs, numbers))
    return bytes(round(number / largest * 127) & 0xFF for number in numbers)  # The mask gives two's complement.


def cosines(query: Vector, vectors: Sequence[Vector]) -> list[float]:
    """Return the cosine between the query and each of the vectors."""
    import numpy  # Slow to load, and a search by words does not need it.

    joined = b"".join([query, *vectors])
    # The query is the first row of the matrix.
    matrix = numpy.frombuffer(joined, numpy.int8).reshape(len(vectors) + 1, -1).astype(numpy.float32)
    lengths = numpy.sqrt(numpy.einsum("ij,ij->i", matrix, matrix)).clip(min=1)  # A vector may be all zeros.
    products = numpy.einsum("ij,j->i", matrix[1:], matrix[0])
    result: list[float] = (products / lengths[1:] / lengths[0]).tolist()
    return result
