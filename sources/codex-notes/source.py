"""Codex memory-source notes: a log of events, folded to what holds now. The rest is history."""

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

_DERIVED = ("MEMORY.md", "memory_summary.md", "skills/", "resources/")
_STATEMENTS = ("assert", "supersede")
_OUTCOMES = {"supersede": "superseded", "reject": "rejected", "retract": "retracted", "reopen": "open"}
_KEPT = ("extension", "kind", "operation", "authority", "scope", "source_refs", "state", "confirmations")


class CodexNotes(Source):
    def identify(self, request: Request) -> Identity:
        return places.identify(request, "codex-notes", "notes")

    def acquire(self, run: Run) -> Iterator[Item]:
        return filed.only_changed(_folded(run.request))

    def normalize(self, raw: Raw) -> Document:
        note = raw.metadata
        return Document(
            raw.body,
            title=raw.body.partition("\n")[0],
            room=text_of(note.get("extension")) or None,
            project=project_of(text_of(object_of(note.get("scope")).get("repo")).removesuffix(".git")),
            uri=note["path"],
            tags=["codex-notes", *filter(None, [text_of(note.get("kind"))])],
            metadata={key: note[key] for key in _KEPT if note.get(key)},
            occurred_at=note["captured_at"],
            links=[Link(*link) for link in note["links"]],
            superseded=note["state"] != "open",
        )


def _read(request: Request) -> Generator[Item, None, list[Note]]:
    entries, notes = (yield from places.listed(request, _DERIVED)), []
    for entry, text in zip(entries, files.read_texts([each.path for each in entries]), strict=True):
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


def _folded(request: Request) -> Iterator[Item]:
    by_print: dict[str, Note] = {}
    by_id: dict[str, Note] = {}
    for note in (yield from _read(request)):
        by_id[note["id"]] = first = by_print.setdefault(text_of(note.get("fingerprint")) or note["id"], note)
        if first is not note:
            yield Skip(note["path"], "same as an earlier note")
        else:  # An event that only acts on another is history from the start.
            note |= {
                "state": "open" if _operation(note) in _STATEMENTS else "event",
                "changed": note["captured_at"],
                "links": [],
            }
    for note in by_print.values():
        yield from _apply(note, by_id)
    for note in by_print.values():
        text = joined(
            [
                text_of(note.get("summary")),
                *_prose(note.get("payload")),
                *(text_of(each.get("summary")) for each in objects_of(note.get("source_refs"))),
            ]
        )
        facts = {key: note.get(key) for key in (*_KEPT, "path", "captured_at", "links")}
        yield Raw(note["id"], text, facts, updated_at=note["changed"])


def _operation(note: Note) -> str:
    return text_of(note.get("operation")).lower() or "assert"


def _apply(note: Note, by_id: dict[str, Note]) -> Iterator[Item]:
    operation, related = _operation(note), note.get("related_ids")
    named = [note["supersedes_id"]] if note.get("supersedes_id") else related if isinstance(related, list) else []
    kind = {"assert": "related-to", "supersede": "supersedes"}.get(operation, f"{operation}s")
    note["links"] = [[kind, by_id.get(id, {"id": id})["id"]] for id in map(str, named)]
    if operation == "assert":
        return
    if operation not in (*_OUTCOMES, "confirm"):
        yield Skip(note["path"], f"unknown record type {operation[:40]}")
        return
    # A note that names an event means the statement which that event was about.
    note["about"] = [
        each
        for id in map(str, named)
        if (target := by_id.get(id))
        for each in ([target] if target["state"] != "event" else target.get("about", []))
    ]
    if not note["about"]:
        yield Skip(note["path"], "its target is missing", ", ".join(map(str, named)))
    for target in (each for each in note["about"] if each is not note):
        target["changed"] = note["captured_at"]
        if operation == "confirm":
            target["confirmations"] = target.get("confirmations", 0) + 1
        else:
            target["state"] = _OUTCOMES[operation]


def _prose(value: Any, label: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _prose(each, key.replace("_", " "))
    elif isinstance(value, list):
        for each in value:
            yield from _prose(each, label)
    elif value not in (None, ""):
        yield f"{label}: {value}" if label else str(value)
