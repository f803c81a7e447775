"""Stand in for vectors by one bit for each dimension, which says on which side of a centre the vector lies.

Vectors that point the same way agree in most of those bits, and counting them takes a few nanoseconds a vector. The
centre is needed because many models put all their vectors into one narrow cone, where the plain signs hardly differ.

numpy is imported where it is used, since it is slow to load and most commands do without.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from memcastle.model.vectors import Vector

_WORD_BITS = 64
_ROW_TYPE = "<i8"
_ROW_BYTES = 8
_CENTRE_TYPE = "<f4"
_CENTRE_BYTES = 4  # For each dimension.


class Block(NamedTuple):
    """The signs of some vectors, as they are stored."""

    centre: bytes
    vector_rows: bytes
    signs: bytes

    def fits(self, dimensions: int) -> bool:
        """Return whether the parts have sizes that go together, as they may not in a damaged palace."""
        vectors, odd_bytes = divmod(len(self.vector_rows), _ROW_BYTES)
        if odd_bytes or len(self.centre) != dimensions * _CENTRE_BYTES:
            return False
        return len(self.signs) == vectors * _words(dimensions) * _WORD_BITS // 8


def find_centre(vectors: Sequence[Vector], dimensions: int) -> bytes:
    """Return the mean direction of some vectors."""
    centre: bytes = _directions(vectors, dimensions).mean(axis=0).astype(_CENTRE_TYPE).tobytes()
    return centre


def make_block(vectors: dict[int, Vector], centre: bytes) -> Block:
    """Return the block of these vectors, which are given by their rows."""
    import numpy

    rows = numpy.array(list(vectors), _ROW_TYPE)
    return Block(centre, rows.tobytes(), _signs(list(vectors.values()), centre).tobytes())


def most_alike(blocks: Iterable[Block], query: Vector, count: int) -> list[int]:
    """Return the rows of up to `count` vectors whose signs differ least from the query's, in no order."""
    import numpy

    signs_by_centre: dict[bytes, Any] = {}
    rows = []
    distances = []
    for block in blocks:
        if block.centre not in signs_by_centre:
            signs_by_centre[block.centre] = _signs([query], block.centre)
        query_signs = signs_by_centre[block.centre]
        signs = numpy.frombuffer(block.signs, numpy.uint64).reshape(len(query_signs), -1)
        rows.append(numpy.frombuffer(block.vector_rows, _ROW_TYPE))
        distances.append(numpy.bitwise_count(signs ^ query_signs).sum(axis=0, dtype=numpy.uint16))
    if not rows:
        return []
    order = numpy.argsort(numpy.concatenate(distances), kind="stable")
    best: list[int] = numpy.concatenate(rows)[order[:count]].tolist()
    return best


def _signs(vectors: Sequence[Vector], centre: bytes) -> Any:
    """Return a matrix with a column of words for each vector, since numpy adds up long rows far faster than short."""
    import numpy

    middle = numpy.frombuffer(centre, _CENTRE_TYPE)
    dimensions = len(middle)
    is_above = numpy.zeros((len(vectors), _words(dimensions) * _WORD_BITS), bool)
    is_above[:, :dimensions] = _directions(vectors, dimensions) > middle
    return numpy.packbits(is_above, axis=1).view(numpy.uint64).T


def _directions(vectors: Sequence[Vector], dimensions: int) -> Any:
    """Return a matrix with a row of length 1 for each vector."""
    import numpy

    matrix = numpy.frombuffer(b"".join(vectors), numpy.int8).reshape(-1, dimensions).astype(numpy.float64)
    lengths = numpy.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / lengths.clip(min=1)  # A damaged vector may be all zeros.


def _words(dimensions: int) -> int:
    return (dimensions + _WORD_BITS - 1) // _WORD_BITS
