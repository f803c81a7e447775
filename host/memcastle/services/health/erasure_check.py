"""Report forgotten text that is still on the disk."""

from collections.abc import Iterator

from memcastle.model.scrubbing import HOW_TO_FINISH
from memcastle.model.status import Finding
from memcastle.model.times import rfc3339
from memcastle.palace.optional import SCRUBBING
from memcastle.services.context import Context


def check_erasure(context: Context) -> Iterator[Finding]:
    """Yield an error if an erasure is unfinished. A backend without the part `scrubbing` cannot tell."""
    scrubbing = SCRUBBING.find(context.palace)
    unfinished = scrubbing.unfinished() if scrubbing else None
    if unfinished is None:
        return
    when = rfc3339(unfinished.since.replace(microsecond=0))
    summary = f"erasing is unfinished: text that was forgotten, pruned or redacted at {when} may still be on the disk"
    first_step = "End any export, backup or database shell that has the palace open"
    if unfinished.space and not unfinished.space.is_enough:
        summary += f". Finishing {unfinished.space.describe()}"
        first_step = "Free some space"
    yield Finding("palace", "erasure", "error", summary, f"{first_step}, then {HOW_TO_FINISH}.")
