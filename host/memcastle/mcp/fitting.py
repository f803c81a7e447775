"""Find how much of something an answer has room for."""

from bisect import bisect_left
from collections.abc import Callable


def most_that_fit(most: int, fits: Callable[[int], bool]) -> int:
    """Return the largest number up to `most` for which `fits` holds, or 0 if there is none above that.

    Measuring the finished answer counts every label and escape. `most` is tried first, since an answer that is whole
    needs no note of what is missing, and so may fit where a slightly shorter one does not.
    """
    if fits(most):
        return most
    return bisect_left(range(1, most), True, key=lambda number: not fits(number))
