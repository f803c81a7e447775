"""Mine what a program prints: here, the commit messages of a git repository."""

from collections.abc import Iterator

import memcastle_sdk as sdk
from memcastle_sdk import filed, process


class Commits(sdk.Source):
    """Files each commit's message as a document."""

    def identify(self, request: sdk.Request) -> sdk.Identity:
        if not request.locator or not request.locator.startswith("/"):
            raise sdk.InvalidInput("no repository was named", "Give its absolute path.")
        # A commit's id is the same in every clone, so all repositories share one collection.
        return sdk.Identity(request.locator.rstrip("/"), collection="git", wing="my-source", room="commits")

    def acquire(self, run: sdk.Run) -> Iterator[sdk.Item]:
        output = process.run("git", "-C", run.identity.locator, "log", "-z", "--format=%H %aI %an%n%B")
        if output.status != 0:
            raise sdk.Failed(output.stderr.strip(), "Check that the folder is a git repository.")
        entries = output.stdout.split("\0")
        return filed.only_changed(self._parse_commit(entry) for entry in entries if entry.strip())

    def _parse_commit(self, entry: str) -> sdk.Raw:
        header, _, message = entry.strip().partition("\n")
        id, date, author = header.split(" ", 2)
        return sdk.Raw(id, message, {"date": date, "author": author})

    def normalize(self, raw: sdk.Raw) -> sdk.Document:
        title = raw.body.partition("\n")[0]
        return sdk.Document(raw.body, title=title, metadata=raw.metadata, occurred_at=raw.metadata["date"])
