"""Choose where to cut text so that an edit moves only the cuts near it.

Every place where a cut may fall is ranked by a hash of the text that follows it, and a piece that
is too long is split at its best-ranked place. No rank depends on position, so text far from an
edit is cut exactly as before. The host uses this module too, for what a source leaves to it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from zlib import crc32

# From the best kind of break to the worst: paragraph, line, sentence, word.
_BREAKS = [re.compile(pattern) for pattern in (r"\n\n+", r"\n", r"[.!?] +|[。！？]", r" +")]
_RANKED_CHARS = 64
_ABOVE_ALL_RANKS = 1 << 32  # A rank is a CRC-32.

_Place = tuple[int, int]  # offset, rank


def choose_cuts(text: str, max_chars: int, preferred: Sequence[int] = ()) -> list[int]:
    """Return ascending offsets that leave no piece longer than `max_chars`.

    Cuts fall on the `preferred` offsets (ascending) where they can, then on natural breaks.
    """

    def split(start: int, end: int, level: int) -> Iterator[int]:
        if end - start <= max_chars:
            return
        # Each kind of break is tried twice: for even pieces, then for any but tiny ones.
        # Kind 0 is the preferred offsets, and the others are those of `_BREAKS`.
        kind, second_try = divmod(level, 2)
        if kind > len(_BREAKS):
            yield from _greedy_cuts(text, start, end, max_chars)
            return
        offsets: Iterable[int]
        if kind == 0:
            offsets = preferred[bisect_right(preferred, start) : bisect_left(preferred, end)]
        else:
            offsets = map(re.Match.end, _BREAKS[kind - 1].finditer(text, start, end))
        min_chars = max(1, max_chars // (64 if second_try else 8))
        cuts = _best_cuts(text, offsets, start, end, min_chars, max_chars)
        for left, right in pairwise([start, *cuts, end]):
            if left != start:
                yield left
            yield from split(left, right, level + 1)

    return list(split(0, len(text), 0))


def _best_cuts(text: str, offsets: Iterable[int], start: int, end: int, min_chars: int, max_chars: int) -> list[int]:
    """Return the offsets that outrank all others within `min_chars`, and are needed to get under `max_chars`."""
    # A text may have millions of places, so they are never all held at once.
    places = ((offset, crc32(text[offset : offset + _RANKED_CHARS].encode("utf-8", "replace"))) for offset in offsets)
    peaks = sorted(place for _, place, _ in _peaks(places, start, end, min_chars))
    return sorted(offset for left, (offset, _), right in _peaks(peaks, start, end, 0) if right - left > max_chars)


def _peaks(places: Iterable[_Place], start: int, end: int, min_chars: int) -> Iterator[tuple[int, _Place, int]]:
    """Yield each place that has no better one within `min_chars`, between the offsets of the nearest better ones.

    Of places that rank alike, the earlier is the better. It takes one pass, with a stack whose ranks fall towards the
    top. `start` and `end` outrank every place.
    """
    stack = [(start, _ABOVE_ALL_RANKS + 1, start)]  # offset, rank, and the offset of the better place before it
    for offset, rank in chain(places, [(end, _ABOVE_ALL_RANKS)]):
        while stack[-1][1] < rank:
            outranked, its_rank, left = stack.pop()
            if outranked - left >= min_chars and offset - outranked >= min_chars:
                yield left, (outranked, its_rank), offset
        previous, previous_rank, left = stack[-1]
        # This one takes the place of an equal that is no peak. Otherwise every repeat of a line would stay here.
        if previous_rank == rank and previous - left < min_chars:
            stack.pop()
        stack.append((offset, rank, previous))


def _greedy_cuts(text: str, start: int, end: int, max_chars: int) -> Iterator[int]:
    """Cut text that has no breaks, or repeats itself so that all its breaks rank alike.

    Each piece ends after the last line feed in its second half, or else the last space there, or else at the limit.
    """
    while end - start > max_chars:
        half = start + max_chars // 2
        limit = start + max_chars
        last_break = text.rfind("\n", half, limit)
        if last_break < 0:
            last_break = text.rfind(" ", half, limit)
        start = last_break + 1 if last_break >= 0 else limit
        yield start
