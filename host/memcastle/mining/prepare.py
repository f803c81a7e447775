"""Check what a source returned, redact it and cut it, ready to be filed.

A change that files the same document differently must raise `run_spec.PREPARING_VERSION`.
"""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from memcastle.config.workspaces import Workspace, find_workspace
from memcastle.mining.extras import Extras, read_extras
from memcastle.model import limits
from memcastle.model.authors import OUTSIDE_TEXT
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Document, Link, RawDocument, Skip
from memcastle.model.drawers import content_hash
from memcastle.model.filing import Filer, Incoming, Piece, Placement
from memcastle.model.name_parts import name_parts
from memcastle.model.names import fits_a_key, name_problem
from memcastle.model.text import mebibytes, shorten, split_at
from memcastle.model.threads import Activity, ThreadPlace, default_place, default_thread
from memcastle.model.times import Micros, read_instant
from memcastle_sdk.cutting import choose_cuts
from memcastle_sdk.offsets import to_chars

_REMEMBERED_WORKSPACES = 4_096
_QUOTED_TITLE_CHARS = 1_000  # How much of a text is searched for its title, and then read with it.


def admit(raw: RawDocument, clean: Cleaner) -> RawDocument | Skip:
    """Return a raw document with a revision and a state that can be stored, or a skip if it cannot be filed."""
    if not (raw.id and raw.revision and fits_a_key(raw.id) and fits_a_key(raw.revision)):
        rule = f"an id and a revision have 1 to {limits.KEY_BYTES:,} bytes"
        return Skip(raw.id, "invalid document", rule)
    if not clean.accepts(raw.id):
        # A redacted id would no longer be the origin's.
        return Skip(raw.id, "secret or control character in its id")
    state = raw.state if clean.keeps_unchanged(raw.state) else ""
    return raw._replace(revision=clean.key(raw.revision), state=state)


def is_older(raw: RawDocument, other: RawDocument) -> bool:
    """Return whether the origin updated `raw` before `other`. If either has no time, neither is older."""
    updated_at = _parse_time(raw.updated_at)
    other_updated_at = _parse_time(other.updated_at)
    return updated_at is not None and other_updated_at is not None and updated_at < other_updated_at


class Preparer:
    """Redacts and cuts normalized documents. Any thread may call it.

    `workspace_of` takes a working directory and its repository's URL. By default it reads no file.
    """

    def __init__(
        self,
        filer: Filer,
        default_room: str,
        chunk_chars: int,
        clean: Cleaner,
        workspace_of: Callable[[str, str | None], Workspace] = find_workspace,
    ) -> None:
        self._find_workspace = lru_cache(_REMEMBERED_WORKSPACES)(workspace_of)
        self._filer = filer
        self._default_room = default_room
        self._chunk_chars = chunk_chars
        self._clean = clean.remembering()

    def __call__(self, raw: RawDocument, document: Document, cuts: list[int] | None) -> Incoming | Skip:
        """Return a document ready to be filed, or a skip if it is invalid. `cuts` are the source's own, if any."""
        try:
            return self._prepare(raw, document, cuts)
        except ValueError as error:
            return Skip(raw.id, "invalid document", str(error))

    def _prepare(self, raw: RawDocument, document: Document, cuts: list[int] | None) -> Incoming:
        clean = self._clean
        tags = filter(None, map(clean.label, document.tags))
        extras = read_extras(document.extra)
        workspace = self._find_workspace(extras.folder, extras.repository_url) if extras.folder else None
        if workspace:
            room = workspace.project if document.room == document.project and document.room else document.room
            document = document._replace(project=workspace.project, room=room)
        metadata = self._metadata(document.metadata)
        if self._filer.has_outside_text:
            metadata[OUTSIDE_TEXT] = True
        links = self._links(document.links)
        occurred_at = _parse_time(document.occurred_at)
        thread = self._clean.key(extras.thread or "") or default_thread(raw.id, document.kind, metadata, links)
        place = default_place(raw.id, thread, occurred_at) if extras.place is None else extras.place
        placement = Placement(
            owner=self._filer.source_id,
            wing=self._filer.wing,
            room=self._valid_name(document.room, "room") or self._default_room,
            name=self._valid_name(document.name, "drawer"),
            title=self._title(document),
            project=clean.label(document.project),
        )
        pieces = [Piece(text, content_hash(text)) for text in self._cut(document, cuts) if text.strip()]
        return Incoming(
            id=raw.id,
            revision=raw.revision,
            state=raw.state,
            updated_at=_parse_time(raw.updated_at),
            placement=placement,
            kind=document.kind,
            uri=clean.label(document.uri),
            tags=list(dict.fromkeys(tags)),
            metadata=metadata,
            occurred_at=occurred_at,
            links=links,
            superseded=document.superseded,
            pieces=pieces,
            thread=ThreadPlace(thread, place, clean.label(extras.thread_title)),
            activity=self._activity(extras, workspace),
            # The thread that commits is the busiest, so it is spared this.
            name_parts={piece.hash: name_parts(piece.text) for piece in pieces},
        )

    def _activity(self, extras: Extras, workspace: Workspace | None) -> Activity:
        """Return the activity cleaned, each item once, with paths relative to the repository."""
        activity = []
        for kind, value in extras.activity:
            if workspace and value and kind in ("read", "edited"):
                value = workspace.relative(value)
            cleaned = self._clean.label(value)
            if cleaned:
                activity.append((kind, cleaned))
        return list(dict.fromkeys(activity))

    def _title(self, document: Document) -> str | None:
        """Return a document's title cleaned.

        A title that quotes the start of the text is redacted with the rest of that line, which may be all that shows a
        word to be a secret, as in `echo … | docker login`.
        """
        title = document.title or ""
        quoted = title.removesuffix("…")
        start = document.text.find(quoted, 0, _QUOTED_TITLE_CHARS) if quoted and quoted != title else -1
        if start >= 0:
            text, (end,) = self._clean.text(document.text[start : start + _QUOTED_TITLE_CHARS], [len(quoted)])
            title = text[:end] + "…"
        return self._clean.label(title)

    def _valid_name(self, name: str | None, level: str) -> str | None:
        """Return a name cleaned, or None if it cannot name a room or a drawer, whichever `level` says."""
        if not name:
            return None
        name = self._clean(name)
        return None if name_problem(name, level) else name

    def _links(self, links: Sequence[Link]) -> list[Link]:
        """Return links cleaned and sorted, each once."""
        kept = set()
        for kind, target in links:
            target_id = self._clean(target)
            if fits_a_key(target_id):  # Or no document could have that id.
                kept.add(Link(shorten(self._clean(kind), limits.LINK_KIND_CHARS), target_id))
        return sorted(kept)

    def _metadata(self, text: str) -> dict[str, Any]:
        """Parse and clean a document's metadata. Raise `ValueError` unless it is a JSON object of a fit size."""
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
        """Redact a document's text, and split it into pieces that fit a drawer.

        The source's own cuts are all made, and a piece that is still too long is cut further. Without them, the
        cuts are chosen here, guided by the document's boundaries.
        """
        limit = self._chunk_chars
        offsets = to_chars(document.text, document.boundaries if cuts is None else cuts)
        # Redaction comes first, and moves the offsets with the text, so that no secret is split across drawers.
        text, offsets = self._clean.text(document.text, offsets)
        if cuts is None:
            return split_at(text, choose_cuts(text, limit, offsets))
        pieces: list[str] = []
        for section in split_at(text, offsets):
            pieces += split_at(section, choose_cuts(section, limit))
        return pieces


def _parse_time(text: str | None) -> Micros | None:
    """Return a source's time, or None if it is absent or cannot be read, which is no reason to lose the text."""
    return read_instant(text) if text else None
