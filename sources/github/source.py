"""Mine issues, pull requests, comments, reviews and releases on GitHub."""

from collections.abc import Iterator

import documents
from cursor import Cursor
from repositories import find
from selection import Selection
from sync import RepositorySync

from api import Unreadable
from memcastle_sdk import Document, Identity, Item, Raw, Request, Run, Skip, Source, filed, log


class GitHub(Source):
    """Files each repository, thread, comment, review and release as a document of its own."""

    def identify(self, request: Request) -> Identity:
        selection = Selection.of(request)
        return Identity(
            locator=selection.locator,
            account=selection.account,
            collection=selection.host,
            wing="github",
            room="issues",
            covers=selection.web_urls,
        )

    def acquire(self, run: Run) -> Iterator[Item]:
        return filed.only_changed(self._sync_repositories(run))

    def _sync_repositories(self, run: Run) -> Iterator[Item]:
        selection = Selection.of(run.request)
        cursor = Cursor(run.cursor)
        repositories = yield from find(selection, cursor)
        total = len(repositories) if len(repositories) > 1 else None
        for number, repository in enumerate(repositories):
            log.progress(number, total, repository.name)
            try:
                yield from RepositorySync(repository, selection, cursor, run.full).items()
            except Unreadable as error:
                if selection.names_one:
                    raise error.as_fatal(repository.name) from None
                yield Skip(repository.name, "repository cannot be read", str(error))

    def normalize(self, raw: Raw) -> Document:
        return documents.normalize(raw)
