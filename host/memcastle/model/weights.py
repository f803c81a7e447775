"""The weights that both the ranking and the backends' choice of candidates depend on.

They must agree, or a backend would leave out a drawer that the ranking would have put first.
"""

import math
from collections.abc import Sequence

from memcastle.model.drawers import Drawer

TITLE_WEIGHT = 2.0
"""A word in a title counts as so many in the text."""

WRITTEN_WEIGHT = 1.5
"""A note was written to be found: with this, it beats a file that merely repeats the same words."""

DRAWER_WEIGHT_SQL = f"CASE WHEN d.row IN (SELECT row FROM drawers WHERE chunk IS NULL) THEN {WRITTEN_WEIGHT} ELSE 1 END"
"""`drawer_weight`, for the drawer `d.row`. It reads the few written drawers once, and looks no other up."""


def rarities(counts: Sequence[int], total: int) -> list[float]:
    """Return BM25's inverse document frequency for phrases that `counts` drawers have, out of about `total`."""
    return [math.log(1 + (max(total - count, 0) + 0.5) / (count + 0.5)) for count in counts]


def drawer_weight(drawer: Drawer) -> float:
    """Return the factor by which a drawer's lexical score is multiplied."""
    is_mined = drawer.source.origin is not None
    return 1 if is_mined else WRITTEN_WEIGHT
