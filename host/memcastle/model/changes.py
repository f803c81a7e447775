"""The palace's record of what has changed. It names things, and never holds their text."""

from typing import Any

from memcastle.model.frozen import field, frozen
from memcastle.model.serial import Result


@frozen
class Change(Result):
    """One entry in the palace's feed of changes, which tells a client what to read again."""

    kind: str
    """What changed: `job`, `drawer`, `wing`, `room` or `trigger`; or `resync`, if some changes were missed."""
    action: str = "updated"
    """`created`, `updated` or `deleted`."""
    id: str | None = None
    """The id or name of what changed, or `None` if many changed at once."""
    details: dict[str, str] = field(default_factory=dict)
    """Further facts, such as a job's `status`. In JSON they stand beside the other fields."""

    def to_json(self) -> dict[str, Any]:
        named = {"id": self.id} if self.id else {}
        return {"kind": self.kind, "action": self.action, **named, **self.details}
