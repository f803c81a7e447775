"""For the OpenAPI document: the answers whose JSON is not simply their fields."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memcastle.model.drawers import Drawer, DrawerSource
from memcastle.model.queries import Copy


@dataclass(frozen=True)
class Hit(Drawer):
    score: float
    snippet: str
    highlights: list[tuple[int, int]]
    signals: dict[str, float]
    copies: list[Copy]
    copy_count: int
    link: dict[str, Any] | None
    via: list[str]


@dataclass(frozen=True)
class Written(Drawer):
    created: bool


@dataclass(frozen=True)
class BriefDrawer:
    id: str
    room: str
    wing_name: str
    room_name: str
    name: str | None
    source: DrawerSource
    created_at: datetime
    chars: int
    preview: str


def creates(model: object) -> dict[int | str, dict[str, object]]:
    return {201: {"model": model, "description": "Created. With 200, it was there already."}}
