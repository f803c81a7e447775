"""The palace as plain files: `WING/ROOM/TITLE.md`, one for each document, thread or written drawer."""

import io
import re
import stat
import time
import unicodedata
import zipfile
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, groupby, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from memcastle.model.drawers import Drawer, document_of, title_of
from memcastle.model.links import Edge
from memcastle.model.memories import Memory
from memcastle.model.queries import Filter
from memcastle.model.serial import Result, to_json
from memcastle.palace.backend import Backend
from memcastle.services.context import Context
from memcastle.services.transfer.export_folder import MARKER, exporting_into
from memcastle.services.transfer.read_ahead import read_ahead

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|]+')
_NAME_BYTES = 150
_MAX_LINKS = 200
_ZIP_PIECE_BYTES = 1 << 16
_ZIP_ATTRIBUTES = (stat.S_IFREG | 0o600) << 16  # A ZIP file keeps a Unix mode in the upper half.


@dataclass(frozen=True, slots=True)
class Exported(Result):
    """Where a Markdown export was written, and how many files and drawers it has."""

    folder: str
    files: int
    drawers: int


class _File(NamedTuple):
    """One file of an export."""

    name: str
    data: bytes
    drawers: int


def export_markdown(context: Context, folder: Path, historical: bool, by_thread: bool) -> Exported:
    """Write the palace into a new or empty folder, as files that only their owner can read."""
    context.readable_palace().machine()  # A palace that cannot be opened fails here, before the folder is made.
    file_count = 0
    drawer_count = 0
    with exporting_into(folder) as target, closing(_files(context, historical, by_thread)) as files:
        for file in files:
            target.add(file.name, file.data)
            file_count += 1
            drawer_count += file.drawers
    return Exported(folder=str(folder), files=file_count, drawers=drawer_count)


def export_markdown_zip(context: Context, historical: bool, by_thread: bool) -> Generator[bytes, None, None]:
    """Yield the pieces of a ZIP file of the same files. Its directory comes last, so a part of it does not open."""
    output = _Pieces()
    now = time.localtime()[:6]
    with closing(_files(context, historical, by_thread)) as files, zipfile.ZipFile(output, "w") as archive:
        for file in files:
            entry = zipfile.ZipInfo(file.name, now)
            entry.external_attr = _ZIP_ATTRIBUTES
            archive.writestr(entry, file.data, zipfile.ZIP_DEFLATED)
            if len(output.unsent) >= _ZIP_PIECE_BYTES:
                yield output.take()
    yield output.take()


class _Pieces(io.RawIOBase):
    """A stream that keeps what is written until that is taken. It cannot seek, so `zipfile` never goes back."""

    def __init__(self) -> None:
        self.unsent = bytearray()

    def write(self, data: Any) -> int:
        self.unsent += data
        return len(data)

    def take(self) -> bytes:
        piece = bytes(self.unsent)
        self.unsent.clear()
        return piece


def _files(context: Context, historical: bool, by_thread: bool) -> Generator[_File, None, None]:
    """Yield the files of an export. The snapshot does not wait for them, since making one is far slower."""
    palace = context.readable_palace()
    taken: set[str] = set()
    drawers_by_file = _drawers_by_file(palace, historical, by_thread)
    with closing(read_ahead(drawers_by_file, context.config.folders.cache)) as groups:
        for drawers in groups:
            head = yaml.safe_dump(_frontmatter(palace, drawers), sort_keys=False, allow_unicode=True)
            body = _text_of(drawers)
            yield _File(_claim_name(drawers[0], taken), f"---\n{head}---\n\n{body}".encode(), len(drawers))


def _text_of(drawers: list[Drawer]) -> str:
    """Join the drawers of one file. A later document of a thread has its title above it, unless it is an exchange."""
    documents: list[str] = []
    for _, group in groupby(drawers, document_of):
        pieces = list(group)
        text = "".join(piece.content for piece in pieces)
        title = title_of(pieces[0])
        if documents and title and pieces[0].source.kind != "transcript":
            text = f"## {title}\n\n{text}"
        documents.append(text)
    return "\n\n".join([*(text.rstrip() for text in documents[:-1]), documents[-1]])


def _file_key(drawer: Drawer, by_thread: bool) -> object:
    """Return what the drawers of one file have in common."""
    origin = drawer.source.origin
    if by_thread and origin and origin.thread:
        return origin.source, origin.collection, origin.thread
    return document_of(drawer) or drawer.id


def _drawers_by_file(palace: Backend, historical: bool, by_thread: bool) -> Generator[list[Drawer], None, None]:
    """Yield the drawers of each file: the current ones together, and each earlier one by itself."""
    records = palace.transfer.dump(historical=historical)
    all_drawers: Any = takewhile(lambda record: isinstance(record, Drawer), records)  # A dump has them first.
    for _, group in groupby(all_drawers, partial(_file_key, by_thread=by_thread)):
        drawers = list(group)
        current = [drawer for drawer in drawers if drawer.valid_to is None]
        if current:
            yield current
        for drawer in drawers:
            if drawer.valid_to:
                yield [drawer]


def _claim_name(drawer: Drawer, taken: set[str]) -> str:
    """Return an unused path for a drawer's file, and add it to `taken`. Some file systems ignore case, so this does."""
    parts = [_safe_name(drawer.wing_name), _safe_name(drawer.room_name)]
    if parts[0].casefold() == MARKER.casefold():
        parts[0] += "-"
    if drawer.valid_to:
        parts.append("history")
    parts.append(_safe_name(drawer.label.removesuffix(".md")))
    stem = "/".join(parts)
    candidates = chain([stem, f"{stem} {drawer.id}"], (f"{stem} {drawer.id} {number}" for number in count(2)))
    name = next(candidate for candidate in candidates if candidate.casefold() not in taken)
    taken.add(name.casefold())
    return f"{name}.md"


def _safe_name(name: str) -> str:
    """Return a name that any file system takes as one part of a path."""
    plain = _UNSAFE.sub("-", unicodedata.normalize("NFC", name))
    shortened = plain.encode()[:_NAME_BYTES].decode(errors="ignore")
    return shortened.strip(". ") or "untitled"


def _frontmatter(palace: Backend, drawers: list[Drawer]) -> dict[str, Any]:
    """Return what is known of a file's drawers, without the empty values."""
    first = drawers[0]
    origin = first.source.origin
    neighbours = palace.drawers.neighbours(first.id, Filter(historical=True), _MAX_LINKS)
    memory = Memory.of(first)
    facts = {
        "title": title_of(first),
        "wing": first.wing_name,
        "room": first.room_name,
        "project": first.project,
        "kind": first.source.kind,
        "source": origin.source if origin else None,
        "document": origin.document if origin else None,
        "thread": origin.thread if origin and origin.thread != origin.document else None,
        "uri": first.source.uri,
        "agent": first.source.agent,
        "tags": first.tags,
        "type": memory.type,
        "description": memory.description,
        "importance": memory.importance,
        "pinned": memory.pinned,
        "reason": memory.reason,
        "valid_from": max(drawer.valid_from for drawer in drawers),
        "valid_to": first.valid_to,
        "drawers": [drawer.id for drawer in drawers],
        "supersedes": first.supersedes,
        "superseded_by": first.superseded_by,
        "links": [{edge.kind: edge.target or edge.end} for edge, _ in neighbours if _is_link_from(first, edge)],
        "metadata": origin.metadata if origin else None,
    }
    return {key: to_json(value) for key, value in facts.items() if value}


def _is_link_from(drawer: Drawer, edge: Edge) -> bool:
    """Return whether an edge leads from a drawer to another, and not just to its own earlier version."""
    is_to_earlier_version = edge.target is None and edge.end == drawer.supersedes
    return edge.start == drawer.id and not is_to_earlier_version
