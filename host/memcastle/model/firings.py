"""What the palace remembers of a trigger, so that a restart neither loses nor repeats a firing."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from memcastle.model.serial import Result
from memcastle.model.times import Micros


@dataclass(frozen=True, slots=True)
class TriggerState:
    """The stored state of one trigger: when it is next due, how often it has fired, and its last problem."""

    plan: str = ""
    """The settings that `next_due` was worked out from."""
    next_due: Micros | None = None
    fired: int = 0
    """How often it has fired, counting coalesced firings but not duplicates."""
    coalesced: int = 0
    """How many firings joined a job that was queued already."""
    duplicates: int = 0
    """How many firings were dropped, because their occasion had fired before."""
    last_fired_at: Micros | None = None
    last_job: str | None = None
    reason: str | None = None
    """The problem or warning that the daemon reports for it now."""
    is_failing: bool = False
    last_error: str | None = None
    last_error_at: Micros | None = None


class Occasion(NamedTuple):
    """The idempotency key of a firing, such as a webhook's delivery or a schedule's slot.

    Each occasion fires once, for as long as it is remembered, which is until `forget_at`.
    """

    id: str
    forget_at: Micros


@dataclass(frozen=True, slots=True)
class Fired(Result):
    """The result of firing a trigger."""

    outcome: Literal["queued", "coalesced", "duplicate"]
    """Whether it added a job, joined one that was queued, or was dropped as a repeat of its occasion."""
    job: str
    """The id of the job that does the work, whichever firing added it."""
