"""Read the thread, the activity and the workspace in a document's `extra`, as contract 1.1 defines them."""

import json
from dataclasses import dataclass, field
from typing import Any, TypeVar

from memcastle.model import limits
from memcastle.model.names import fits_a_key
from memcastle.model.text import mebibytes, storable
from memcastle.model.threads import MAX_PLACE, Activity

T = TypeVar("T")

_ACTIVITY_KINDS = {"read": "read", "edited": "edited", "commands": "command", "errors": "error"}
_TYPE_NAMES = {dict: "an object", list: "a list", str: "text", int: "a whole number"}


@dataclass(frozen=True, slots=True)
class Extras:
    """What a source says in `extra`, checked but not yet redacted."""

    thread: str | None = None
    thread_title: str | None = None
    place: int | None = None
    activity: Activity = field(default_factory=list)
    folder: str | None = None
    repository_url: str | None = None


_NONE = Extras()


def read_extras(text: str) -> Extras:
    """Parse a document's `extra`, or raise `ValueError` with what is wrong in it. Unknown keys are ignored."""
    if not text:
        return _NONE
    if len(text) > limits.METADATA_CHARS:
        raise ValueError(f"its thread, activity and workspace are larger than {mebibytes(limits.METADATA_CHARS)}")
    try:
        values = {"extra": json.loads(text)}
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its `extra` cannot be read: {error}") from None
    extra = _member(values, "extra", dict) or {}
    thread = _member(extra, "thread", dict) or {}
    workspace = _member(extra, "workspace", dict) or {}

    thread_id = _member(thread, "id", str)
    if thread_id and not fits_a_key(thread_id):
        raise ValueError(f"its thread's id is longer than {limits.KEY_BYTES:,} bytes")
    place = _member(thread, "place", int)
    if place is not None and not 0 <= place < MAX_PLACE:
        raise ValueError("its place in the thread is not between 0 and 2^53")
    return Extras(
        thread=thread_id,
        thread_title=_member(thread, "title", str),
        place=place,
        activity=_activity(_member(extra, "activity", dict) or {}),
        folder=storable(_member(workspace, "folder", str) or "")[: limits.ID_CHARS] or None,
        repository_url=_member(workspace, "repository", str),
    )


def _activity(given: dict[str, Any]) -> Activity:
    branch = _member(given, "branch", str)
    activity = [("branch", branch)] if branch else []
    for key, kind in _ACTIVITY_KINDS.items():
        for value in _member(given, key, list) or []:
            if not isinstance(value, str):
                raise ValueError(f"its activity's `{key}` holds something other than text")
            activity.append((kind, value))
    return activity


def _member(parent: dict[str, Any], key: str, expected: type[T]) -> T | None:
    """Return a member of a JSON object, or `None` if it is absent. Raise `ValueError` if it has another type."""
    value = parent.get(key)
    if value is not None and type(value) is not expected:
        raise ValueError(f"its `{key}` is not {_TYPE_NAMES[expected]}")
    return value
