"""The palace's record of what has changed. It names things, and never holds their text."""

from dataclasses import dataclass, field
from typing import Any

from memcastle.model.serial import Result


@dataclass(frozen=True, slots=True)
class Change(Result):
    kind: str
    """`job`, `drawer`, `wing`, `room` or `trigger`; or `resync`, if some were missed."""
    action: str = "updated"
    id: str | None = None
    """`None` for many at once."""
    details: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        named = {"id": self.id} if self.id else {}
        return {"kind": self.kind, "action": self.action, **named, **self.details}
