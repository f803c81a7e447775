"""Threads and activity: which conversation a document is part of, and what work it tells of."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from memcastle.model.deferred import pattern
from memcastle.model.frozen import frozen
from memcastle.model.names import fits_a_key, is_uuid
from memcastle.model.serial import Result
from memcastle.model.times import Micros

Activity = list[tuple[str, str]]
"""Pairs of a kind, which is `read`, `edited`, `command`, `error` or `branch`, and a value."""

MAX_PLACE = 1 << 53  # JSON's numbers are exact up to here.

_ISSUE_REFERENCE = pattern(r"([\w.-]+/[\w.-]+)#(\d+)")
_UUID_CHARS = 36


class ThreadPlace(NamedTuple):
    """Where a document stands in a thread."""

    thread: str
    """The thread's id. A document that stands alone has its own id here."""
    place: int
    """Orders the thread's documents."""
    title: str | None = None
    """The origin's name for the thread, if this document gives one."""


@frozen
class ThreadKey(Result):
    """Names one thread of the palace."""

    source: str
    collection: str
    id: str


def default_thread(id: str, kind: str, metadata: Mapping[str, Any], links: Iterable[tuple[str, str]]) -> str:
    """Return the thread of a document whose source names none. Migration 0003 has the same rule."""
    session_id = metadata.get("session_id")
    if kind == "transcript" and isinstance(session_id, str) and session_id and fits_a_key(session_id):
        return session_id
    parents = [target for link_kind, target in links if link_kind == "child-of"]
    return min(parents, default=id)


def default_place(id: str, thread: str, occurred_at: Micros | None) -> int:
    """Return the place of a document whose source gives none: first if it opens the thread, or else by its time."""
    if id == thread or occurred_at is None:
        return 0
    return max(0, occurred_at // 1000)


def issue_paths(reference: str) -> list[str]:
    """Return how the URL of the issue or pull request `owner/repo#N` may end, in lower case. Other text gives none."""
    match = _ISSUE_REFERENCE.fullmatch(reference.lower())
    if not match:
        return []
    repository, number = match.groups()
    return [f"/{repository}/issues/{number}", f"/{repository}/pull/{number}"]


def names_a_drawer(label: str, thread: str) -> bool:
    """Return whether a tombstone's label, if it is no identity's id, is a drawer's id.

    Whoever forgets a drawer means that text alone, and not what is said in its thread afterwards.
    """
    return is_uuid(label[-_UUID_CHARS:]) and not label.startswith("/") and "://" not in label and label != thread
