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
_LINKS = 200


@dataclass(frozen=True, slots=True)
class Exported(Result):
    folder: str
    files: int
    drawers: int


def export_markdown(palace: Backend, folder: Path, historical: bool) -> Exported:
    taken: set[str] = set()
    drawers = 0
    with coded_os_errors(folder):
        if folder.exists() and os.listdir(folder):
            raise Conflict("export::folder_not_empty", f"{folder} is not empty", "Name a new or empty folder.")
        make_folder(folder)
        for some in _files(palace, historical):
            path = folder / _free_name(some[0], taken)
            make_folder(path.parent)
            head = yaml.safe_dump(_frontmatter(palace, some), sort_keys=False, allow_unicode=True)
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(f"---\n{head}---\n\n{''.join(each.content for each in some)}".encode())
            drawers += len(some)
    return Exported(str(folder), len(taken), drawers)


def _files(palace: Backend, historical: bool) -> Iterator[list[Drawer]]:
    """A document's current drawers make one file, and each earlier one a file of its own."""
    records: Any = takewhile(lambda each: isinstance(each, Drawer), palace.transfer.dump(historical=historical))
    for _, group in groupby(records, lambda drawer: document_of(drawer) or drawer.id):
        drawers = [*group]
        if current := [each for each in drawers if each.valid_to is None]:
            yield current
        yield from ([each] for each in drawers if each.valid_to)


def _free_name(drawer: Drawer, taken: set[str]) -> str:
    """Free on a file system that ignores case, too."""
    place = [_safe(drawer.wing_name), _safe(drawer.room_name), *["history"] * bool(drawer.valid_to)]
    stem = "/".join([*place, _safe(drawer.label.removesuffix(".md"))])
    name = next(each for each in (stem, f"{stem} {drawer.id}") if each.casefold() not in taken)
    taken.add(name.casefold())
    return f"{name}.md"


def _safe(name: str) -> str:
    plain = _UNSAFE.sub("-", unicodedata.normalize("NFC", name))
    return plain.encode()[:_NAME_BYTES].decode(errors="ignore").strip(". ") or "untitled"


def _frontmatter(palace: Backend, drawers: list[Drawer]) -> dict[str, Any]:
    first, origin = drawers[0], drawers[0].source.origin
    around = palace.drawers.neighbours(first.id, Filter(historical=True), _LINKS) if origin else []
    facts = {
        "title": title_of(first),
        "wing": first.wing_name,
        "room": first.room_name,
        "project": first.project,
        "kind": first.source.kind,
        "source": origin and origin.source,
        "document": origin and origin.document,
        "uri": first.source.uri,
        "agent": first.source.agent,
        "tags": first.tags,
        "valid_from": max(each.valid_from for each in drawers),
        "valid_to": first.valid_to,
        "drawers": [each.id for each in drawers],
        "supersedes": first.supersedes,
        "superseded_by": first.superseded_by,
        "links": [{edge.kind: edge.target} for edge, _ in around if edge.target and edge.start == first.id],
        "metadata": origin and origin.metadata,
    }
    return {key: to_json(value) for key, value in facts.items() if value}
