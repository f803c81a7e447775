"""Mine the chunks of a cel-memory store.

A chunk that is not shareable is private to its caller, and is mined only if the user names that caller.
"""

import re
from collections.abc import Iterator
from typing import Any

from memcastle_sdk import (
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
    places,
)
from memcastle_sdk.conversations import instant, project_of
from memcastle_sdk.jsonstreams import Bad, Lines, records, text_of, values

_METADATA_KEYS = """kind tier source session_id project_root caller_id metadata importance pinned
    shareable superseded_by""".split()
# An array, or an object whose keys start on the next line.
_NOT_JSON_LINES = re.compile(r"\[|\{[ \r]*\n")


class Cel(Source):
    """Files each chunk as a document, in the room of its project. The chunks of a session are a thread."""

    def identify(self, request: Request) -> Identity:
        return places.identify(request, "cel", "chunks", request.selection("callers"))

    def acquire(self, run: Run) -> Iterator[Item]:
        return filed.only_changed(_read_store(run.request))

    def normalize(self, raw: Raw) -> Document:
        facts = raw.metadata
        folder = text_of(facts.get("project_root"))
        project = project_of(folder)
        session = text_of(facts.get("session_id"))
        successor = facts.get("superseded_by")
        kind = text_of(facts.get("kind"))
        tags = ["cel"]
        if kind:
            tags.append(kind)
        if facts.get("pinned"):
            tags.append("pinned")
        return Document(
            raw.body,
            room=project,
            project=project,
            uri=facts["path"],
            tags=tags,
            metadata={key: facts[key] for key in _METADATA_KEYS if key in facts},
            occurred_at=facts["created_at"],
            links=[Link("superseded-by", str(successor))] if successor else [],
            superseded=bool(successor),
            thread=Thread(session) if session else None,
            workspace=Workspace(folder) if project else None,
        )


def _read_store(request: Request) -> Iterator[Item]:
    parts = yield from places.json_parts(request)
    yield from places.each_changed(request, parts, lambda part: _read_part(request, part))


def _read_part(request: Request, part: places.Part) -> Iterator[Item]:
    callers = set(request.words("callers"))
    # Bad records wait for the end: a file that has nothing else gets one skip, as the wrong kind of file.
    bad_records: list[Skip] = []
    has_chunks = False
    for value in _values(part):
        is_chunk = isinstance(value, dict) and value.get("id") and "content" in value and "caller_id" in value
        if not is_chunk:
            reason = value.reason if isinstance(value, Bad) else "malformed record"
            bad_records.append(Skip(part.name, reason))
            continue
        has_chunks = True
        if value.get("shareable") is not True and text_of(value["caller_id"]) not in callers:
            yield Skip(part.name, "private to its caller", "name the caller with callers=")
        elif not text_of(value["content"]).strip():
            yield Skip(part.name, "chunk without text")
        elif places.is_nested_too_deep(value):
            yield Skip(part.name, "nested too deep")
        else:
            facts = {key: value[key] for key in _METADATA_KEYS if value.get(key) is not None}
            facts["path"] = part.name
            facts["created_at"] = instant(value.get("created_at"))
            yield Raw(str(value["id"]), value["content"], facts)
    if bad_records and not has_chunks:
        yield places.wrong_kind(request, part.name, "a file of cel-memory chunks")
    else:
        yield from bad_records


def _values(part: places.Part) -> Iterator[Any]:
    """Return a file's values. JSON Lines are read line by line, since then a bad one cannot hide the next."""
    first_piece = next(files.read_pieces(part.path, part.member, piece_bytes=4096))
    if part.member is None and not _NOT_JSON_LINES.match(first_piece.text.lstrip()):
        return (record for _, record in records(Lines(part.path)))
    return values(part.path, part.member)
