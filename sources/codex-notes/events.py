"""Replay a log of notes, to find which statements hold now."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import Any

from memcastle_sdk import Link, Skip
from memcastle_sdk.jsonstreams import text_of

_STATEMENTS = ("assert", "supersede")
_STATE_AFTER = {"supersede": "superseded", "reject": "rejected", "retract": "retracted", "reopen": "open"}
_LINK_KINDS = {"assert": "related-to", "supersede": "supersedes"}


@dataclass(eq=False)
class Note:
    """One note. What the replay finds is kept apart from `fields`, in which a file may have anything."""

    id: str
    path: str
    captured_at: str | None
    fields: dict[str, Any]
    state: str = "open"
    """An event that only acts on another note has the state `event`, and is history from the start."""
    changed_at: str | None = None
    """When it was captured, or last acted on."""
    confirmations: int = 0
    links: list[Link] = field(default_factory=list)
    about: list["Note"] = field(default_factory=list)
    """The statements that it acts on."""
    thread: str = ""
    """The id of the statement that began its chain of events."""

    @property
    def operation(self) -> str:
        return text_of(self.fields.get("operation")).lower() or "assert"


def replay(notes: list[Note]) -> Generator[Skip, None, list[Note]]:
    """Apply the notes, oldest first, and return each once as it stands at the end. Yield a skip for the others."""
    by_fingerprint: dict[str, Note] = {}
    by_id: dict[str, Note] = {}  # A duplicate's id leads to the note that it repeats.
    for note in sorted(notes, key=lambda note: (note.captured_at or "", note.id)):
        fingerprint = text_of(note.fields.get("fingerprint")) or note.id
        if fingerprint in by_fingerprint:
            by_id.setdefault(note.id, by_fingerprint[fingerprint])
            yield Skip(note.path, "same as an earlier note")
        elif note.id in by_id:
            yield Skip(note.path, "has the id of an earlier note")
        else:
            by_id[note.id] = note
            by_fingerprint[fingerprint] = note
            note.state = "open" if note.operation in _STATEMENTS else "event"
            note.changed_at = note.captured_at
            note.thread = note.id
    for note in by_fingerprint.values():
        yield from _apply(note, by_id)
    return list(by_fingerprint.values())


def _apply(note: Note, by_id: dict[str, Note]) -> Iterator[Skip]:
    """Link a note to those that it names, and change their state. Yield a skip if that cannot be done."""
    operation = note.operation
    named_ids = _named_ids(note)
    link_kind = _LINK_KINDS.get(operation, f"{operation}s")
    note.links = [Link(link_kind, by_id[id].id if id in by_id else id) for id in named_ids]
    if operation == "assert":
        return
    if operation != "confirm" and operation not in _STATE_AFTER:
        yield Skip(note.path, f"unknown record type {operation[:40]}")
        return
    note.about = _statements(named_ids, by_id)
    if not note.about:
        yield Skip(note.path, "its target is missing", ", ".join(named_ids))
        return
    note.thread = note.about[0].thread
    for target in note.about:
        if target is note:
            continue
        target.changed_at = note.captured_at
        if operation == "confirm":
            target.confirmations += 1
        else:
            target.state = _STATE_AFTER[operation]


def _named_ids(note: Note) -> list[str]:
    """Return the ids of the notes that this one supersedes or, if none, is related to."""
    named = note.fields.get("supersedes_id") or note.fields.get("related_ids")
    ids = named if isinstance(named, list) else [named]
    return [str(id) for id in ids if isinstance(id, str | int) and id]


def _statements(ids: list[str], by_id: dict[str, Note]) -> list[Note]:
    """Return the statements that these ids mean, each once. An event's id means those which that event was about."""
    statements: list[Note] = []
    for id in ids:
        target = by_id.get(id)
        if target is None:
            continue
        if target.state == "event":
            statements += target.about
        else:
            statements.append(target)
    return list(dict.fromkeys(statements))
