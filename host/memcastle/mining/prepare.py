"""Check what a source returned, redact it and cut it, ready to be filed."""

import json
from collections.abc import Sequence
from typing import Any

from memcastle.model import limits
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Document, Link, RawDocument, Skip
from memcastle.model.drawers import content_hash
from memcastle.model.filing import Filer, Incoming, Piece, Placement
from memcastle.model.names import fits_a_key, name_problem
from memcastle.model.text import mebibytes, shorten, split_at
from memcastle.model.times import Micros, read_instant
from memcastle_sdk.cutting import choose_cuts
from memcastle_sdk.offsets import to_chars

VERSION = 1
"""Raise it when the same document would be filed differently, and all will be processed again."""


def admit(raw: RawDocument, clean: Cleaner) -> RawDocument | Skip:
    """A raw document whose id, revision and state can be stored, or why it cannot be filed."""
    if not (raw.id and raw.revision and fits_a_key(raw.id) and fits_a_key(raw.revision)):
        rule = f"an id and a revision have 1 to {limits.KEY_BYTES:,} bytes"
        return Skip(raw.id, "invalid document", rule)
    if clean(raw.id) != raw.id:
        # A redacted id would no longer be the origin's.
        return Skip(raw.id, "secret or control character in its id")
    return raw._replace(revision=clean(raw.revision), state=raw.state if clean.leaves(raw.state) else "")


def is_older(raw: RawDocument, other: RawDocument) -> bool:
    ours, theirs = _instant(raw.updated_at), _instant(other.updated_at)
    return ours is not None and theirs is not None and ours < theirs


class Preparer:
    def __init__(self, filer: Filer, default_room: str, chunk_chars: int, clean: Cleaner) -> None:
        self._filer = filer
        self._default_room = default_room
        self._chunk_chars = chunk_chars
        self._clean = clean

    def __call__(self, raw: RawDocument, document: Document, cuts: list[int] | None) -> Incoming | Skip:
        try:
            return self._prepare(raw, document, cuts)
        except ValueError as error:
            return Skip(raw.id, "invalid document", str(error))

    def _prepare(self, raw: RawDocument, document: Document, cuts: list[int] | None) -> Incoming:
        clean = self._clean
        placement = Placement(
            owner=self._filer.source_id,
            wing=self._filer.wing,
            room=self._name(document.room, "room") or self._default_room,
            name=self._name(document.name, "drawer"),
            title=clean.label(document.title),
            project=clean.label(document.project),
        )
        return Incoming(
            id=raw.id,
            revision=raw.revision,
            state=raw.state,
            updated_at=_instant(raw.updated_at),
            placement=placement,
            kind=document.kind,
            uri=clean.label(document.uri),
            tags=list(dict.fromkeys(filter(None, map(clean.label, document.tags)))),
            metadata=self._metadata(document.metadata),
            occurred_at=_instant(document.occurred_at),
            links=sorted(
                {
                    Link(shorten(clean(kind), limits.LINK_KIND_CHARS), cleaned)
                    for kind, target in document.links
                    if fits_a_key(cleaned := clean(target))  # Or no document could have that id.
                }
            ),
            superseded=document.superseded,
            pieces=[Piece(text, content_hash(text)) for text in self._cut(document, cuts) if text.strip()],
        )

    def _name(self, name: str | None, level: str) -> str | None:
        name = name and self._clean(name)
        return None if name is None or name_problem(name, level) else name

    def _metadata(self, text: str) -> dict[str, Any]:
        if len(text) > limits.METADATA_CHARS:
            raise ValueError(f"its metadata is larger than {mebibytes(limits.METADATA_CHARS)}")
        try:
            metadata = self._clean.json(json.loads(text or "{}"))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"its metadata cannot be read: {error}") from None
        if not isinstance(metadata, dict):
            raise ValueError("its metadata is not a JSON object")
        return metadata

    def _cut(self, document: Document, cuts: list[int] | None) -> Sequence[str]:
        limit = self._chunk_chars
        offsets = to_chars(document.text, document.boundaries if cuts is None else cuts)
        text, offsets = self._clean.text(document.text, offsets)
        if cuts is None:
            return split_at(text, choose_cuts(text, limit, offsets))
        return [part for piece in split_at(text, offsets) for part in split_at(piece, choose_cuts(piece, limit))]


def _instant(text: str | None) -> Micros | None:
    """A time that cannot be read is no reason to lose the text."""
    return read_instant(text) if text else None
