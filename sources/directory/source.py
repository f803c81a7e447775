"""Mine the text files of a folder."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

import notebooks
from outline import starts
from patterns import matcher

from memcastle_sdk import (
    Document,
    Identity,
    InvalidInput,
    Item,
    Raw,
    Request,
    Run,
    Skip,
    Source,
    Uncut,
    folders,
    generated,
)
from memcastle_sdk.blobs import without_blobs
from memcastle_sdk.cutting import choose_cuts
from memcastle_sdk.files import Entry


class Directory(Source):
    """Files each text file as a document, and cuts a long one at its headings or definitions."""

    def identify(self, request: Request) -> Identity:
        if not request.locator:
            raise InvalidInput("no folder was named", "Run `memcastle mine PATH`.")
        wing = request.project.wing if request.project else None
        selecting = ["include", "exclude"]
        if request.flag("generated"):
            selecting.append("generated")
        return Identity(
            locator=request.locator,
            account=request.selection(*selecting),
            collection=request.machine,
            wing=wing or posixpath.basename(request.locator) or "root",
            room="files",
            covers=[request.locator],
        )

    def acquire(self, run: Run) -> Iterator[Item]:
        root = run.identity.locator
        request = run.request
        included = matcher(request.options.get("include", "")) or (lambda path: True)
        excluded = matcher(request.options.get("exclude", "")) or (lambda path: False)
        since = request.date("since")
        earliest = since.timestamp() * 1e6 if since else float("-inf")  # In microseconds, as an entry's times are.

        def choose(entry: Entry) -> bool:
            path = folders.relative(root, entry.path)
            return entry.modified >= earliest and bool(included(path)) and not excluded(path)

        skip_generated = not request.flag("generated")
        for item in folders.sync(run, root, choose, ignore=folders.NOT_WORTH_MINING, skip_generated=skip_generated):
            if isinstance(item, Raw):
                yield _readable(item)
            elif isinstance(item, Skip) and item.reason in generated.KINDS:
                yield replace(item, detail="mine it with generated=true")
            else:
                yield item

    def normalize(self, raw: Raw) -> Document:
        return Document(
            raw.body,
            boundaries=raw.metadata.get("cell_starts", ()),
            title=raw.metadata["path"],
            name=raw.metadata["path"],
            project=raw.metadata["project"],
            kind="file",
            uri=raw.id,
            metadata={"path": raw.id},
            occurred_at=raw.metadata["modified"],
        )

    def chunk(self, document: Uncut, max_chars: int) -> Sequence[int] | None:
        if len(document.text) <= max_chars:
            return None
        preferred = starts(document.id, document.text)
        return choose_cuts(document.text, max_chars, preferred) if preferred else None


def _readable(raw: Raw) -> Raw:
    """Return a file without its base64 or, if it is a notebook, with only the text of its cells."""
    notebook = notebooks.as_text(raw) if raw.id.lower().endswith(".ipynb") else None
    return notebook or replace(raw, body=without_blobs(raw.body))
