"""What it means for a folder to have moved, and for a document to change its project."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memcastle.model.serial import Result


@dataclass(frozen=True, slots=True)
class Move:
    """A file or folder that lay at `old` on `from_machine`, and now lies at `new` on `machine`."""

    old: str
    new: str
    machine: str
    from_machine: str
    old_project: str | None = None
    new_project: str | None = None
    """The notes that were written under `old`, in `old_project`, go to this one."""

    def covers(self, path: str) -> bool:
        """Return whether a path is `old`, or lies under it."""
        return path == self.old or path.startswith(self.old + "/")

    def apply(self, value: Any) -> Any:
        """Return a text or any other JSON value, with `new` in place of `old` at the start of each path in it."""
        if isinstance(value, str):
            return self.new + value.removeprefix(self.old) if self.covers(value) else value
        if isinstance(value, list):
            return [self.apply(item) for item in value]
        if isinstance(value, dict):
            return {self.apply(key): self.apply(item) for key, item in value.items()}
        return value


@dataclass(frozen=True, slots=True)
class Moved(Result):
    """What `move` has given a new address or, in a dry run, would."""

    old: str
    new: str
    documents: int
    """How many documents, with those that are deleted or forgotten."""
    merged: int
    """How many of them had been filed from the new place too, and are now one."""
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
    """A working directory in the metadata of filed transcripts, and the project that those are in."""

    folder: str
    project: str
