"""Mine the PDF, DOCX and HTML files of a folder."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from syncing import Sync, run_task

from memcastle_sdk import Document, Identity, InvalidInput, Item, Raw, Request, Run, Source, Thread

_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)


class Documents(Source):
    """Files a PDF as a thread with a document for each page, and any other file as one document with headings."""

    def identify(self, request: Request) -> Identity:
        if not request.locator:
            raise InvalidInput("no folder was named", "Run `memcastle mine documents PATH`.")
        wing = request.project.wing if request.project else None
        return Identity(
            locator=request.locator,
            account=request.selection("include", "exclude"),
            collection=request.machine,
            wing=wing or posixpath.basename(request.locator) or "root",
            room="documents",
            covers=[request.locator],
        )

    def acquire(self, run: Run) -> Iterator[Item]:
        return Sync(run).items()

    def run_task(self, run: Run, value: Any) -> Iterator[Item]:
        return run_task(run, value)

    def normalize(self, raw: Raw) -> Document:
        name = raw.metadata["name"]
        path = raw.metadata["path"]
        page = raw.metadata["page"]
        document = Document(
            raw.body,
            title=name,
            name=name,
            project=raw.metadata["project"],
            kind="file",
            uri=path,
            metadata={"path": path, "format": raw.metadata["format"]},
            occurred_at=raw.metadata["modified"],
        )
        if page is None:
            document.boundaries = [heading.start() for heading in _HEADING.finditer(raw.body)]
        else:
            document.title = document.name = f"{name}, page {page}"
            document.metadata = {**document.metadata, "page": page}
            document.thread = Thread(path, title=name, place=page)
        return document
