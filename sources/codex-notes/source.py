"""Mine Codex memory-source notes.

The notes are a log of events. Some make a statement, and the others act on an earlier one, as by confirming or
retracting it. The log is replayed to find the statements that hold now, and the rest is filed as history.
"""

from collections.abc import Generator, Iterator
from typing import Any

from memcastle_sdk import (
    STILL_WORKING,
    Document,
    Identity,
    Item,
    Link,
    Raw,
    Request,
    Run,
    Skip,
    Source,
    filed,
    files,
    jsonstreams,
    places,
)
from memcastle_sdk.conversations import instant, joined, project_of
from memcastle_sdk.jsonstreams import object_of, objects_of, text_of

Note = dict[str, Any]
"""A note's own fields, and those that are added here: `path`, `state`, `changed`, `links`, `about`, `confirmations`."""

_DERIVED_FILES = ("MEMORY.md", "memory_summary.md", "skills/", "resources/")
_STATEMENTS = ("assert", "supersede")
_STATE_AFTER = {"supersede": "superseded", "reject": "rejected", "retract": "retracted", "reopen": "open"}
_LINK_KINDS = {"assert": "related-to", "supersede": "supersedes"}
_METADATA_KEYS = ("extension", "kind", "operation", "authority", "scope", "source_refs", "state", "confirmations")


class CodexNotes(Source):
    """Files each note as a document, which is current only while its statement holds."""

    def identify(self, request: Request) -> Identity:
        return places.identify(request, "codex-notes", "notes")

    def acquire(self, run: Run) -> Iterator[Item]:
        return filed.only_changed(_replay_log(run.request))

    def normalize(self, raw: Raw) -> Document:
        note = raw.metadata
        repository = text_of(object_of(note.get("scope")).get("repo"))
        kind = text_of(note.get("kind"))
        return Document(
            raw.body,
            title=raw.body.partition("\n")[0],
            room=text_of(note.get("extension")) or None,
            project=project_of(repository.removesuffix(".git")),
            uri=note["path"],
            tags=["codex-notes", kind] if kind else ["codex-notes"],
            metadata={key: note[key] for key in _METADATA_KEYS if note.get(key)},
            occurred_at=note["captured_at"],
            links=[Link(*link) for link in note["links"]],
            superseded=note["state"] != "open",
        )


def _read_notes(request: Request) -> Generator[Item, None, list[Note]]:
    """Return the notes, oldest first, and yield a skip for each file that is not one."""
    entries = yield from places.listed(request, _DERIVED_FILES)
    texts = files.read_texts([entry.path for entry in entries])
    notes = []
    for entry, text in zip(entries, texts, strict=True):
        try:
            note = object_of(jsonstreams.loads(text)) if isinstance(text, str) else {}
        except ValueError:
            note = {}
        if text_of(note.get("schema")).startswith("memory-source-note/") and text_of(note.get("id")):
            notes.append(note | {"path": entry.path, "captured_at": instant(note.get("captured_at"))})
            yield STILL_WORKING
        else:
            yield places.wrong_kind(request, entry.path, "a memory-source note that parses")
    return sorted(notes, key=lambda note: (note["captured_at"] or "", note["id"]))


def _replay_log(request: Request) -> Iterator[Item]:
    """Apply every note in turn, then yield each as it stands at the end."""
    notes = yield from _read_notes(request)
    by_fingerprint: dict[str, Note] = {}
    by_id: dict[str, Note] = {}  # A duplicate's id leads to the note that it repeats.
    for note in notes:
        fingerprint = text_of(note.get("fingerprint")) or note["id"]
        original = by_fingerprint.setdefault(fingerprint, note)
        by_id[note["id"]] = original
        if original is not note:
            yield Skip(note["path"], "same as an earlier note")
            continue
        # An event that only acts on another is history from the start.
        note["state"] = "open" if _operation(note) in _STATEMENTS else "event"
        note["changed"] = note["captured_at"]
        note["links"] = []
    for note in by_fingerprint.values():
        yield from _apply(note, by_id)
    for note in by_fingerprint.values():
        yield _raw(note)


def _raw(note: Note) -> Raw:
    parts = [text_of(note.get("summary"))]
    parts += _prose(note.get("payload"))
    parts += [text_of(reference.get("summary")) for reference in objects_of(note.get("source_refs"))]
    facts = {key: note.get(key) for key in (*_METADATA_KEYS, "path", "captured_at", "links")}
    return Raw(note["id"], joined(parts), facts, updated_at=note["changed"])


def _operation(note: Note) -> str:
    return text_of(note.get("operation")).lower() or "assert"


def _apply(note: Note, by_id: dict[str, Note]) -> Iterator[Item]:
    """Link a note to those that it names, and change their state. Yield a skip if that cannot be done."""
    operation = _operation(note)
    named_ids = _named_ids(note)
    link_kind = _LINK_KINDS.get(operation, f"{operation}s")
    note["links"] = [[link_kind, by_id[id]["id"] if id in by_id else id] for id in named_ids]
    if operation == "assert":
        return
    if operation != "confirm" and operation not in _STATE_AFTER:
        yield Skip(note["path"], f"unknown record type {operation[:40]}")
        return
    note["about"] = _statements(named_ids, by_id)
    if not note["about"]:
        yield Skip(note["path"], "its target is missing", ", ".join(named_ids))
    for target in note["about"]:
        if target is note:
            continue
        target["changed"] = note["captured_at"]
        if operation == "confirm":
            target["confirmations"] = target.get("confirmations", 0) + 1
        else:
            target["state"] = _STATE_AFTER[operation]


def _named_ids(note: Note) -> list[str]:
    """Return the ids of the notes that this one supersedes or, if none, is related to."""
    if note.get("supersedes_id"):
        return [str(note["supersedes_id"])]
    related = note.get("related_ids")
    return [str(id) for id in related] if isinstance(related, list) else []


def _statements(ids: list[str], by_id: dict[str, Note]) -> list[Note]:
    """Return the statements that these ids mean. An event's id means the statements which that event was about."""
    statements: list[Note] = []
    for id in ids:
        target = by_id.get(id)
        if target is None:
            continue
        if target["state"] == "event":
            statements += target.get("about", [])
        else:
            statements.append(target)
    return statements


def _prose(value: Any, label: str = "") -> Iterator[str]:
    """Yield a line for each plain value in a JSON value, labelled with the nearest key above it."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _prose(child, key.replace("_", " "))
    elif isinstance(value, list):
        for child in value:
            yield from _prose(child, label)
    elif value not in (None, ""):
        yield f"{label}: {value}" if label else str(value)
