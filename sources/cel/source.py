"""cel-memory chunks. One that is not shareable is private to its caller, unless the user names that."""

import re
from collections.abc import Iterator
from typing import Any

from memcastle_sdk import Document, Identity, Item, Link, Raw, Request, Run, Skip, Source, filed, files, places
from memcastle_sdk.conversations import instant, project_of
from memcastle_sdk.jsonstreams import Bad, Lines, records, text_of, values

_KEPT = """kind tier source session_id project_root caller_id metadata importance pinned
    shareable superseded_by""".split()


class Cel(Source):
    def identify(self, request: Request) -> Identity:
        return places.identify(request, "cel", "chunks", request.selection("callers"))

    def acquire(self, run: Run) -> Iterator[Item]:
        return filed.only_changed(_files(run.request))

    def normalize(self, raw: Raw) -> Document:
        facts = raw.metadata
        project = project_of(text_of(facts.get("project_root")))
        successor = facts.get("superseded_by")
        return Document(
            raw.body,
            room=project,
            project=project,
            uri=facts["path"],
            tags=["cel", *filter(None, [text_of(facts.get("kind"))]), *["pinned"] * bool(facts.get("pinned"))],
            metadata={key: facts[key] for key in _KEPT if key in facts},
            occurred_at=facts["created_at"],
            links=[Link("superseded-by", str(successor))] if successor else [],
            superseded=bool(successor),
        )


def _files(request: Request) -> Iterator[Item]:
    callers = set(request.words("callers"))

    def read(part: places.Part) -> Iterator[Item]:
        bad: list[Skip] = []
        has_chunks = False
        for value in _values(part):
            if not (isinstance(value, dict) and value.get("id") and "content" in value and "caller_id" in value):
                bad.append(Skip(part.name, value.reason if isinstance(value, Bad) else "malformed record"))
                continue
            has_chunks = True
            if value.get("shareable") is not True and text_of(value["caller_id"]) not in callers:
                yield Skip(part.name, "private to its caller", "name the caller with callers=")
            elif not text_of(value["content"]).strip():
                yield Skip(part.name, "chunk without text")
            else:
                facts = {key: value[key] for key in _KEPT if value.get(key) is not None}
                yield Raw(
                    str(value["id"]),
                    value["content"],
                    facts | {"path": part.name, "created_at": instant(value.get("created_at"))},
                )
        yield from (
            bad if has_chunks or not bad else [places.wrong_kind(request, part.name, "a file of cel-memory chunks")]
        )

    yield from places.each_changed(request, (yield from places.json_parts(request)), read)


def _values(part: places.Part) -> Iterator[Any]:
    """Line by line where each is an object, since then a bad one cannot hide the next."""
    start = next(files.read_pieces(part.path, part.member, piece_bytes=4096)).text.lstrip()
    if part.member is None and not re.match(r"\[|\{[ \r]*\n", start):
        return (record for _, record in records(Lines(part.path)))
    return values(part.path, part.member)
