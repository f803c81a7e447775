"""Find where a name stands in a text."""

import re
from collections.abc import Iterator

from memcastle.model.terms import UNSPACED


def occurrences(name: str, text: str) -> Iterator[re.Match[str]]:
    """Yield where a name stands in a text, in any letter case, other than inside a longer word."""
    pattern = r"\s+".join(map(re.escape, name.split()))
    for match in re.finditer(pattern, text, re.IGNORECASE):
        if not (_is_inside_a_word(text, match.start()) or _is_inside_a_word(text, match.end())):
            yield match


def _is_inside_a_word(text: str, offset: int) -> bool:
    """Return whether an offset lies between two letters or digits, of a script that puts spaces between words."""
    if offset in (0, len(text)):
        return False
    neighbours = text[offset - 1 : offset + 1]
    return neighbours.isalnum() and not UNSPACED.search(neighbours)
