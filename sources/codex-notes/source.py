"""Mine Codex memory-source notes.

The notes are a log of events. Some make a statement, and the others act on an earlier one, as by confirming or
retracting it. The log is replayed to find the statements that hold now, and the rest is filed as history.
"""

from collections.abc import Generator, Iterator
from typing import Any

from events import Note, replay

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
    Thread,
    Workspace,
    filed,
    files,
    jsonstreams,
    places,
)
from memcastle_sdk.conversations import instant, joined, project_of
from memcastle_sdk.jsonstreams import object_of, objects_of, text_of

_DERIVED_FILES = ("MEMORY.md", "memory_summary.md", "skills/", "resources/")
_OWN_KEYS = ("extension", "kind", "operation", "authority", "scope", "source_refs")
_METADATA_KEYS = (*_OWN_KEYS, "state", "confirmations")


class CodexNotes(Source):
    """Files each note as a document, which is current only while its statement holds."""

    def identify(self, request: Request) -> Identity:
        return places.identify(request, "codex-notes", "notes")

    def acquire(self, run: Run) -> Iterator[Item]:
        return filed.only_changed(_replay_log(run.request))

    def normalize(self, raw: Raw) -> Document:
        note = raw.metadata
        # It is a folder, a URL or `owner/name`. The last two have the project's name in them.
        repository = text_of(object_of(note.get("scope")).get("repo")).rstrip("/")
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
            thread=Thread(note["thread"]),
            workspace=Workspace(repository) if repository.startswith("/") else None,
        )


def _read_notes(request: Request) -> Generator[Item, None, list[Note]]:
    """Return the notes, and yield a skip for each file that is not one."""
    entries = yield from places.listed(request, _DERIVED_FILES)
    texts = files.read_texts([entry.path for entry in entries])
    notes = []
    for entry, text in zip(entries, texts, strict=True):
        try:
            fields = object_of(jsonstreams.loads(text)) if isinstance(text, str) else {}
        except ValueError:
            fields = {}
        if not (text_of(fields.get("schema")).startswith("memory-source-note/") and text_of(fields.get("id"))):
            yield places.wrong_kind(request, entry.path, "a memory-source note that parses")
        elif places.is_nested_too_deep(fields):
            yield Skip(entry.path, "nested too deep")
        else:
            notes.append(Note(fields["id"], entry.path, instant(fields.get("captured_at")), fields))
            yield STILL_WORKING
    return notes


def _replay_log(request: Request) -> Iterator[Item]:
    """Yield each note as it stands at the end of the log."""
    all_notes = yield from _read_notes(request)
    notes = yield from replay(all_notes)
    for note in notes:
        text = _text(note.fields)
        yield _raw(note, text) if text else Skip(note.path, "note without text")


def _text(fields: dict[str, Any]) -> str:
    parts = list(_prose(fields.get("summary")))
    parts += _prose(fields.get("payload"))
    parts += [text_of(reference.get("summary")) for reference in objects_of(fields.get("source_refs"))]
    return joined(parts)


def _raw(note: Note, text: str) -> Raw:
    facts = {key: note.fields.get(key) for key in _OWN_KEYS}
    facts |= {
        "state": note.state,
        "confirmations": note.confirmations,
        "path": note.path,
        "captured_at": note.captured_at,
        "links": [[link.kind, link.target] for link in note.links],
        "thread": note.thread,
    }
    return Raw(note.id, text, facts, updated_at=note.changed_at)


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
