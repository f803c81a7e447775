"""Mine the text files of a folder."""

from collections.abc import Iterator

from memcastle_sdk import Document, Identity, InvalidInput, Item, Raw, Request, Run, Source, folders


class Notes(Source):
    """Files each text file as a document."""

    def identify(self, request: Request) -> Identity:
        if not request.locator:
            raise InvalidInput("no folder was named", "Run `memcastle mine my-source FOLDER`.")
        # Ids are paths, so they are unique within this machine.
        return Identity(request.locator, collection=request.machine, wing="my-source", room="notes")

    def acquire(self, run: Run) -> Iterator[Item]:
        # Yields what is new, changed or gone, and skips files of secrets. A third argument can choose among the rest.
        return folders.sync(run, run.identity.locator, ignore=folders.NOT_WORTH_MINING)

    def normalize(self, raw: Raw) -> Document:
        return Document(
            raw.body,
            title=raw.metadata["path"],
            project=raw.metadata["project"],
            kind="file",
            uri=raw.id,
            occurred_at=raw.metadata["modified"],
        )
