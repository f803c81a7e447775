"""What it means for a folder to have moved, and for a document to change its project."""

from typing import Any, NamedTuple

from memcastle.model.frozen import field, frozen
from memcastle.model.serial import Result


@frozen
class Move:
    """A file or folder that lay at `old` on `from_machine`, and now lies at `new` on `machine`."""

    old: str
    new: str
    machine: str
    from_machine: str
    old_project: str | None = None
    new_project: str | None = None
    """The files and notes under `old` that are in `old_project` go to this one."""

    def covers(self, path: str) -> bool:
        """Return whether a path is `old`, or lies under it."""
        return path == self.old or path.startswith(self.old + "/")

    def is_from(self, collection: str) -> bool:
        """Return whether a collection holds the old machine's paths. A named account follows that name in brackets."""
        return collection == self.from_machine or collection.startswith(f"{self.from_machine} (")

    def collection(self, collection: str) -> str:
        """Return the collection in which a moved document of this one belongs."""
        return self.machine + collection.removeprefix(self.from_machine) if self.is_from(collection) else collection

    def apply(self, value: Any) -> Any:
        """Return a text or any other JSON value, with `new` in place of `old` at the start of each path in it."""
        if isinstance(value, str):
            return self.new + value.removeprefix(self.old) if self.covers(value) else value
        if isinstance(value, list):
            return [self.apply(item) for item in value]
        if isinstance(value, dict):
            return {self.apply(key): self.apply(item) for key, item in value.items()}
        return value


@frozen
class Moved(Result):
    """What `move` has given a new address or, in a dry run, would."""

    old: str
    new: str
    documents: int
    """How many documents, with those that are deleted or forgotten."""
    merged: int
    """How many of them had been filed from the new place too, and are now one."""
    erased: int
    """How many of those lose text, since it was forgotten at the new place."""
    notes: int
    sources: int
    """How many identities, each with its cursor."""
    miners: list[str] = field(default_factory=list)
    triggers: list[str] = field(default_factory=list)
    dry_run: bool = False

    @property
    def is_empty(self) -> bool:
        """Whether nothing lay at the old place."""
        return not (self.documents or self.notes or self.sources or self.miners or self.triggers)


class FiledWorkspace(NamedTuple):
    """A folder in which transcripts or notes were made, and the project that those are in."""

    folder: str
    project: str
