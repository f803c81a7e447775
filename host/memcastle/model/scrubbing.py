"""An erasure whose text is gone from search, but not yet from the disk."""

import math
from datetime import datetime
from hashlib import blake2b

from memcastle.model import limits
from memcastle.model.frozen import frozen

HOW_TO_FINISH = "run `memcastle forget --finish`"

_DIGEST_BYTES = 4  # Enough to tell a repeated command from a mistyped one.


@frozen
class DiskSpace:
    """How much free space a scrub may need, and how much the palace's disk has, in bytes."""

    needed: int
    free: int

    @property
    def is_enough(self) -> bool:
        return self.free >= self.needed

    def describe(self) -> str:
        needed = math.ceil(self.needed / limits.MIB)
        free = self.free // limits.MIB
        return f"needs up to {needed:,} MiB of free space, and the palace's disk has {free:,} MiB"


@frozen
class UnfinishedErasure:
    """What is known of erased text that may still be on the disk."""

    since: datetime
    """When text was last erased."""
    targets: frozenset[str] = frozenset()
    """The `label_digest` of each target that was forgotten since the last scrub."""
    space: DiskSpace | None = None
    """What finishing needs, if the backend can tell."""


def label_digest(label: str) -> str:
    """Return a short hash of a target's label. The label itself may be the name of an erased drawer."""
    return blake2b(label.encode(errors="replace"), digest_size=_DIGEST_BYTES).hexdigest()
