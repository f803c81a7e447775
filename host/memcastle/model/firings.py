"""What the palace remembers of a trigger, so that a restart neither loses nor repeats a firing."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from memcastle.model.serial import Result
from memcastle.model.times import Micros


@dataclass(frozen=True, slots=True)
class TriggerState:
    plan: str = ""
    """The settings that `next_due` was worked out from."""
    next_due: Micros | None = None
    fired: int = 0
    coalesced: int = 0
    duplicates: int = 0
    last_fired_at: Micros | None = None
    last_job: str | None = None
    reason: str | None = None
    """What the daemon has to say about it now."""
    is_failing: bool = False
    last_error: str | None = None
    last_error_at: Micros | None = None


class Occasion(NamedTuple):
    """A webhook's delivery, or a schedule's slot. Each fires once, for as long as it is remembered."""

    id: str
    forget_at: Micros


@dataclass(frozen=True, slots=True)
class Fired(Result):
    outcome: Literal["queued", "coalesced", "duplicate"]
    job: str
