"""Mine the text files of a folder."""

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

import notebooks
from outline import starts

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
    log,
)
from memcastle_sdk.blobs import without_blobs
from memcastle_sdk.cutting import choose_cuts

_DOCUMENT_ENDINGS = (".pdf", ".docx", ".html", ".htm", ".xhtml")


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
        choose = folders.chooser(request, root)
        passed_over = 0
        skip_generated = not request.flag("generated")
        for item in folders.sync(run, root, choose, ignore=folders.NOT_WORTH_MINING, skip_generated=skip_generated):
            if isinstance(item, Raw):
                yield _readable(item)
            elif isinstance(item, Skip) and item.reason in generated.KINDS:
                yield replace(item, detail="mine it with generated=true")
            else:
                if isinstance(item, Skip) and _is_for_documents(item):
                    passed_over += 1
                yield item
        if passed_over:
            _suggest_documents(root, passed_over)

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


def _is_for_documents(skip: Skip) -> bool:
    """Return whether a skipped file has a name that promises one which the source `documents` can read."""
    return skip.reason in ("binary file", "file too large") and skip.item.lower().endswith(_DOCUMENT_ENDINGS)


def _suggest_documents(root: str, count: int) -> None:
    files = "1 file" if count == 1 else f"{count:,} files"
    log.warning(
        f"passed over {files} that the source `documents` can read (PDF, DOCX and HTML): "
        f"run `memcastle mine documents {shlex.quote(root)}`"
    )
