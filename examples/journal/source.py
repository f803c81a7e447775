"""A journal with one Markdown file for each day, such as 2026-09-14.md."""

import re
from collections.abc import Iterator

from memcastle_sdk import Document, Identity, InvalidInput, Item, Raw, Request, Run, Source, folders
from memcastle_sdk.files import Entry

DAY = re.compile(r"(\d{4}-\d\d-\d\d)\.md$")


class Journal(Source):
    """Files each day as a document, with its #words as tags."""

    def identify(self, request: Request) -> Identity:
        if not request.locator:
            raise InvalidInput("no folder was named", "Run `memcastle mine journal FOLDER`.")
        return Identity(request.locator, collection=request.machine, wing="journal", room="days")

    def acquire(self, run: Run) -> Iterator[Item]:
        def choose(entry: Entry) -> bool | str:
            return True if DAY.search(entry.path) else "not named for a day"

        return folders.sync(run, run.identity.locator, choose)

    def normalize(self, raw: Raw) -> Document:
        day = DAY.findall(raw.id)[0]
        return Document(
            raw.body,
            boundaries=[heading.start() for heading in re.finditer(r"(?m)^## ", raw.body)],
            title=day,
            kind="file",
            uri=raw.id,
            tags=sorted(set(re.findall(r"(?<!\S)#(\w+)", raw.body))),
            occurred_at=f"{day}T00:00:00Z",
        )
