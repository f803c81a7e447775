"""Choose where to cut text so that an edit moves only the cuts near it.

Every place where a cut may fall is ranked by a hash of the text that follows it, and a piece that
is too long is split at its best-ranked place. No rank depends on position, so text far from an
edit is cut exactly as before. The host uses this module too, for what a source leaves to it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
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
    if len(text) <= max_chars:
        return []
    return list(_split(text, 0, len(text), max_chars, preferred, level=0))


def _split(text: str, start: int, end: int, max_chars: int, preferred: Sequence[int], level: int) -> Iterator[int]:
    """Yield the cuts of a stretch that is too long, going on to the next `level` for each piece that still is."""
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
        if right - left > max_chars:
            yield from _split(text, left, right, max_chars, preferred, level + 1)


def _best_cuts(text: str, offsets: Iterable[int], start: int, end: int, min_chars: int, max_chars: int) -> list[int]:
    """Return the offsets that outrank all others within `min_chars`, and are needed to get under `max_chars`."""
    peaks = _peaks(text, offsets, start, end, min_chars)
    bounds = [start, end]
    for offset, _ in sorted(peaks, key=itemgetter(1), reverse=True):
        after = bisect_left(bounds, offset)
        if bounds[after] - bounds[after - 1] > max_chars:
            bounds.insert(after, offset)
    return bounds[1:-1]


def _peaks(text: str, offsets: Iterable[int], start: int, end: int, min_chars: int) -> list[_Place]:
    """Return, in order, the places that have no better one within `min_chars`.

    Of places that rank alike, the earlier is the better. `start` and `end` outrank every place. A text may have
    millions of places, so this takes one pass and never holds them all.
    """
    peaks: list[_Place] = []
    unbeaten = [(start, _ABOVE_ALL_RANKS)]  # The places that no later one has matched, so their ranks fall.
    for offset in offsets:
        rank = crc32(text[offset : offset + _RANKED_CHARS].encode("utf-8", "replace"))
        rival_offset, rival_rank = unbeaten[-1]
        while rival_rank < rank:
            del unbeaten[-1]
            rival_offset, rival_rank = unbeaten[-1]
        if peaks and rank > peaks[-1][1] and offset - peaks[-1][0] < min_chars:
            del peaks[-1]
        if offset - rival_offset >= min_chars:
            peaks.append((offset, rank))
        if rival_rank == rank:
            del unbeaten[-1]
        unbeaten.append((offset, rank))
    return [(offset, rank) for offset, rank in peaks if end - offset >= min_chars]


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
