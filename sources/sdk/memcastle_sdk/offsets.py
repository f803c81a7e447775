"""Convert between Python's character offsets and the contract's UTF-8 byte offsets."""

from collections.abc import Sequence
from itertools import accumulate, pairwise


def to_bytes(text: str, offsets: Sequence[int]) -> list[int]:
    _check(offsets, len(text))
    if text.isascii():
        return list(offsets)
    return list(accumulate(len(text[a:b].encode()) for a, b in pairwise([0, *offsets])))


def to_chars(text: str, offsets: Sequence[int]) -> list[int]:
    if not offsets or text.isascii():
        _check(offsets, len(text))
        return list(offsets)
    data = text.encode()
    _check(offsets, len(data))
    try:
        return list(accumulate(len(data[a:b].decode()) for a, b in pairwise([0, *offsets])))
    except UnicodeDecodeError:
        raise ValueError("an offset lies inside a character") from None


def _check(offsets: Sequence[int], length: int) -> None:
    if any(a > b for a, b in pairwise([0, *offsets, length])):
        raise ValueError(f"offsets must ascend from 0 to at most {length}")
