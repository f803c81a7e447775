"""Keep forgotten text from coming back, without keeping the text.

A document that is forgotten whole needs only its id. For one drawer of a longer document that is
not enough, nor is the drawer's hash: an edit nearby would cut the same words into a different
drawer. So the tombstone holds a 32-bit mark for each of its lines and sentences, and later versions
are filed without those.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from zlib import crc32

from memcastle.model.serial import Result

_SENTENCE_END = re.compile(r"(?<=\n)|(?<=[.!?] )|(?<=[。！？])")


@dataclass(frozen=True, slots=True)
class Target:
    """What to forget: one drawer, or every document that `source_ids` filed or `uri` covers."""

    label: str
    drawer_id: str | None = None
    whole_document: bool = False
    source_ids: list[str] = field(default_factory=list)
    uri: str | None = None


@dataclass(frozen=True, slots=True)
class Forgotten(Result):
    target: str
    documents: int
    drawers: int
    """Counting every version."""


@dataclass(frozen=True, slots=True)
class Tombstone(Result):
    target: str
    documents: int
    created_at: datetime


def marks_of(texts: Iterable[str]) -> frozenset[int]:
    units = (unit for text in texts for unit in _SENTENCE_END.split(text))
    return frozenset(_mark(unit) for unit in units if unit.strip())


def strike(text: str, marks: frozenset[int]) -> str:
    units = _SENTENCE_END.split(text)
    return "".join(unit for unit in units if not unit.strip() or _mark(unit) not in marks)


def _mark(unit: str) -> int:
    return crc32(unit.strip().encode())
