"""Find the wing that a name or an id means."""

from memcastle.model.drawers import Wing
from memcastle.model.errors import NotFound
from memcastle.model.text import did_you_mean
from memcastle.services.context import Context


def find_wing(context: Context, wing: str) -> Wing:
    """Return the wing of this name or id, or raise `NotFound`."""
    wings = context.readable_palace().hierarchy.wings()
    for candidate in wings:
        if wing == candidate.name or wing.lower() == candidate.id:
            return candidate
    suggestion = did_you_mean(wing, (candidate.name for candidate in wings))
    raise NotFound("palace::wing_not_found", f"there is no wing {wing!r}", f"{suggestion}See `memcastle wing list`.")
