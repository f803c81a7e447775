"""The palace as plain files: `WING/ROOM/TITLE.md`, one for each document or written drawer."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import yaml

from memcastle.model.drawers import Drawer, document_of, title_of
from memcastle.model.errors import Conflict
from memcastle.model.queries import Filter
from memcastle.model.serial import Result, to_json
from memcastle.palace.backend import Backend
from memcastle.private_files import coded_os_errors, make_folder

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|]+')
_NAME_BYTES = 150
_MAX_LINKS = 200


@dataclass(frozen=True, slots=True)
class Exported(Result):
    """Where a Markdown export was written, and how many files and drawers it has."""

    folder: str
    files: int
    drawers: int


def export_markdown(palace: Backend, folder: Path, historical: bool) -> Exported:
    """Write the palace into a new or empty folder, as files that only their owner can read."""
    taken: set[str] = set()
    drawer_count = 0
    with coded_os_errors(folder):
        if folder.exists() and os.listdir(folder):
            raise Conflict("export::folder_not_empty", f"{folder} is not empty", "Name a new or empty folder.")
        make_folder(folder)
        for drawers in _drawers_by_file(palace, historical):
            path = folder / _claim_name(drawers[0], taken)
            make_folder(path.parent)
            head = yaml.safe_dump(_frontmatter(palace, drawers), sort_keys=False, allow_unicode=True)
            body = "".join(drawer.content for drawer in drawers)
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with open(descriptor, "wb") as file:
                file.write(f"---\n{head}---\n\n{body}".encode())
            drawer_count += len(drawers)
    return Exported(folder=str(folder), files=len(taken), drawers=drawer_count)


def _drawers_by_file(palace: Backend, historical: bool) -> Iterator[list[Drawer]]:
    """Yield the drawers of each file: a document's current ones together, and each earlier one by itself."""
    records = palace.transfer.dump(historical=historical)
    all_drawers: Any = takewhile(lambda record: isinstance(record, Drawer), records)  # A dump has them first.
    for _, group in groupby(all_drawers, lambda drawer: document_of(drawer) or drawer.id):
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
    if drawer.valid_to:
        parts.append("history")
    parts.append(_safe_name(drawer.label.removesuffix(".md")))
    stem = "/".join(parts)
    candidates = (stem, f"{stem} {drawer.id}")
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
    neighbours = palace.drawers.neighbours(first.id, Filter(historical=True), _MAX_LINKS) if origin else []
    facts = {
        "title": title_of(first),
        "wing": first.wing_name,
        "room": first.room_name,
        "project": first.project,
        "kind": first.source.kind,
        "source": origin.source if origin else None,
        "document": origin.document if origin else None,
        "uri": first.source.uri,
        "agent": first.source.agent,
        "tags": first.tags,
        "valid_from": max(drawer.valid_from for drawer in drawers),
        "valid_to": first.valid_to,
        "drawers": [drawer.id for drawer in drawers],
        "supersedes": first.supersedes,
        "superseded_by": first.superseded_by,
        "links": [{edge.kind: edge.target} for edge, _ in neighbours if edge.target and edge.start == first.id],
        "metadata": origin.metadata if origin else None,
    }
    return {key: to_json(value) for key, value in facts.items() if value}
