"""Read what a person or an agent says about a memory, as changes to its `Annotation`."""

import re
from typing import Any

from memcastle.model import limits
from memcastle.model.cleaning import Cleaner
from memcastle.model.drawers import Actor
from memcastle.model.errors import invalid
from memcastle.model.memories import LINK_KINDS, TYPES
from memcastle.model.text import did_you_mean, shorten
from memcastle.services.writers import read_line

IMPORTANCE_WORDS = {"low": 0.25, "normal": 0.5, "high": 0.75, "critical": 1.0}

_TYPE = re.compile(r"[^\W\d_][\w-]*")
_QUOTED_CHARS = 60


def read_changes(
    clean: Cleaner,
    actor: Actor,
    *,
    type: str | None = None,
    description: str | None = None,
    importance: float | str | None = None,
    pinned: bool | None = None,
) -> dict[str, Any]:
    """Return the fields of an annotation that are to change. `None` leaves a field, and an empty text clears it."""
    changes: dict[str, Any] = {}
    if type is not None:
        changes["type"] = read_type(clean(type))
    if description is not None:
        changes["description"] = read_line(clean, description, "description")
        changes["described_by"] = actor if changes["description"] else None
    if importance is not None:
        changes["importance"] = read_importance(importance)
    if pinned is not None:
        changes["pinned_by"] = actor if pinned else None
    return changes


def read_type(text: str) -> str | None:
    """Return a type in lower case with hyphens for spaces, or `None` for a blank one."""
    type = "-".join(text.lower().split())
    if type and not (len(type) <= limits.MEMORY_TYPE_CHARS and _TYPE.fullmatch(type)):
        raise invalid(
            f"{shorten(text, _QUOTED_CHARS)!r} is not a type of memory",
            f"Give a word of up to {limits.MEMORY_TYPE_CHARS} letters, such as: {', '.join(TYPES)}.",
        )
    return type or None


def read_importance(given: float | str) -> float | None:
    """Return an importance that is given as a number from 0 to 1 or as a word, or `None` for a blank one."""
    text = str(given).strip().lower()
    if not text:
        return None
    if text in IMPORTANCE_WORDS:
        return IMPORTANCE_WORDS[text]
    try:
        importance = float(text.replace(",", "."))
    except ValueError:
        importance = None
    if importance is None or not 0 <= importance <= 1:
        raise invalid(
            f"{shorten(text, _QUOTED_CHARS)!r} is not an importance",
            f"Give a number from 0 to 1, or one of: {', '.join(IMPORTANCE_WORDS)}.",
        )
    return importance


def name_importance(importance: float) -> str:
    """Return the word for an importance or, if it has none, its number."""
    words = {number: word for word, number in IMPORTANCE_WORDS.items()}
    return words.get(importance, f"{importance:g}")


def read_link_kind(text: str) -> str:
    """Return a kind of link, which may be given in any letter case, and with spaces or underscores for hyphens."""
    kind = "-".join(text.lower().replace("_", " ").split())
    if kind not in LINK_KINDS:
        raise invalid(
            f"{shorten(text, _QUOTED_CHARS)!r} is not a kind of link",
            f"{did_you_mean(kind, LINK_KINDS)}The kinds are: {', '.join(LINK_KINDS)}.",
        )
    return kind
