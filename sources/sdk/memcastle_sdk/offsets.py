"""Convert between Python's character offsets and the contract's UTF-8 byte offsets."""

from collections.abc import Sequence
from itertools import accumulate, pairwise


def to_bytes(text: str, offsets: Sequence[int]) -> list[int]:
    """Convert character offsets to byte offsets. Raise `ValueError` unless they ascend within the text."""
    _check(offsets, len(text))
    if text.isascii():
        return list(offsets)
    return list(accumulate(len(text[start:end].encode()) for start, end in pairwise([0, *offsets])))


def to_chars(text: str, offsets: Sequence[int]) -> list[int]:
    """Convert byte offsets to character offsets.

    Raise `ValueError` unless they ascend within the text, and each lies between two characters.
    """
    if not offsets or text.isascii():
        _check(offsets, len(text))
        return list(offsets)
    data = text.encode()
    _check(offsets, len(data))
    try:
        return list(accumulate(len(data[start:end].decode()) for start, end in pairwise([0, *offsets])))
    except UnicodeDecodeError:
        raise ValueError("an offset lies inside a character") from None


def _check(offsets: Sequence[int], length: int) -> None:
    if any(start > end for start, end in pairwise([0, *offsets, length])):
        raise ValueError(f"offsets must ascend from 0 to at most {length}")
