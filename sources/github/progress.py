"""Keep track of how far one repository has been read. It is saved as a position, and holds no text."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

from stamps import earlier

from memcastle_sdk import Position, filed
from memcastle_sdk.values import fingerprint

# A `since` such as "30 days ago" moves a little with each run, which is no reason to drop unfinished work.
_SINCE_DRIFT_SECS = 7 * 24 * 3600


@dataclass
class ListPosition:
    """How far one list has been read. Everything updated between the repository's `floor` and `since` is filed."""

    since: str = ""
    etag: str = ""
    """The ETag of the reply to asking from `since`, if that reply was the whole list."""
    done: str = ""
    """The time of the last item that was handled, along with all before it."""
    page_limit: int = 0
    """How many items the server puts on a page, if it was seen to give fewer than were asked for."""
    went_by_page: bool = False
    """Whether pages were fetched by their numbers, so that a deletion may have shifted an item out of sight."""
    notes: int = 0
    """How many notes a full run has saved of the ids that it met in the list."""


@dataclass
class Progress:
    """A position in each list of a repository, and the work that is left over from them. Times are stamps."""

    name_hash: str
    floor: str
    """Only what was updated later than this is read."""
    last_after: str
    """The `Selection.after` of the last run."""
    is_finished: bool = False
    """Whether the last run got to the end."""
    lists: dict[str, ListPosition] = field(default_factory=dict)
    backlog: dict[str, list[int]] = field(default_factory=dict)
    """For each kind of comment, the numbers of the threads for which those must still be fetched."""
    highest_number: int = 0
    """Of the threads that were met."""

    @classmethod
    def load(cls, repository_id: str, name: str, after: str) -> Self:
        """Return the saved progress of a repository.

        It starts afresh after a rename, which changes every URL, and when the run asks for a time that does not join
        up with what is filed.
        """
        fresh = cls(fingerprint(name), floor=after, last_after=after)
        try:
            saved = cls(**json.loads(filed.positions([repository_id])[repository_id]))
            saved_lists: dict[str, Any] = saved.lists
            saved.lists = {resource: ListPosition(*fields) for resource, fields in saved_lists.items()}
        except (AttributeError, KeyError, TypeError, ValueError):
            return fresh
        if saved.name_hash != fresh.name_hash or not saved._joins_up_with(after):
            return fresh
        saved.last_after = after
        saved.is_finished = False
        return saved

    def _joins_up_with(self, after: str) -> bool:
        """Return whether going on from here brings all that was updated later than `after`, and little else."""
        if after <= self.floor:
            return after == self.floor
        if not self.is_finished and earlier(after, seconds=_SINCE_DRIFT_SECS) > self.last_after:
            return False
        return any(after <= self.position(resource).done for resource in ("issues", "pulls"))

    def position(self, resource: str) -> ListPosition:
        """Return the position in one list, for the caller to move."""
        if resource not in self.lists:
            self.lists[resource] = ListPosition(since=self.floor)
        return self.lists[resource]

    def saved(self, repository_id: str) -> Position:
        """Return the item that saves this progress as it stands."""
        lists = {resource: list(vars(position).values()) for resource, position in self.lists.items()}
        return Position(repository_id, json.dumps(vars(self) | {"lists": lists}, separators=(",", ":")))
