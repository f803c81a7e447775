"""Mine the text files of a folder."""

import posixpath
from collections.abc import Iterator, Sequence

from outline import starts
from patterns import matcher

from memcastle_sdk import Document, Identity, InvalidInput, Item, Raw, Request, Run, Source, Uncut, folders
from memcastle_sdk.cutting import choose_cuts
from memcastle_sdk.files import Entry


class Directory(Source):
    """Files each text file as a document, and cuts a long one at its headings or definitions."""

    def identify(self, request: Request) -> Identity:
        if not request.locator:
            raise InvalidInput("no folder was named", "Run `memcastle mine PATH`.")
        wing = request.project.wing if request.project else None
        return Identity(
            locator=request.locator,
            account=request.selection("include", "exclude"),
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

        return folders.sync(run, root, choose, ignore=folders.NOT_WORTH_MINING)

    def normalize(self, raw: Raw) -> Document:
        return Document(
            raw.body,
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
