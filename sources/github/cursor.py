"""Keep track of how far each list of each repository has been read."""

from dataclasses import dataclass
from typing import Any

from memcastle_sdk import Checkpoint, InvalidCursor


@dataclass
class ListPosition:
    """How far one list has been read.

    Everything updated between `floor` and `since` is filed. An empty time means the beginning.
    """

    floor: str = ""
    since: str = ""
    etag: str = ""
    """The ETag of the reply to asking from `since`, if that reply was the whole list."""
    done: str = ""
    """The time of the last item that was handled, along with all before it."""


class Cursor:
    """The source's cursor: a position in each list of each repository, and what is known of the repositories.

    It is saved as `{"known": {ASKED_AS: [ETAG, ID, NAME, TOPICS]}, "repositories": {ID: [NAME, {LIST: POSITION}]}}`,
    where a position is the list of its fields.
    """

    def __init__(self, saved: Any) -> None:
        self.known: dict[str, list[Any]] = {}
        """By the name that was asked for: the ETag, id, present name and topics of a repository."""
        self._names: dict[str, str] = {}
        self._positions: dict[str, dict[str, ListPosition]] = {}
        if saved is None:
            return
        try:
            self.known = dict(saved["known"])
            for repository, (name, lists) in saved["repositories"].items():
                self._names[repository] = name
                self._positions[repository] = {resource: ListPosition(*fields) for resource, fields in lists.items()}
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InvalidCursor("the cursor has the wrong shape") from None

    def position(self, repository: str, name: str, resource: str, after: str) -> ListPosition:
        """Return the position in one list of the repository with this id, for the caller to move.

        It starts afresh after a rename, which changes every URL, and when the run asks for a time
        that does not join up with what is filed.
        """
        if self._names.get(repository) != name:
            self._names[repository] = name
            self._positions[repository] = {}
        lists = self._positions[repository]
        if resource not in lists or not lists[resource].floor <= after <= lists[resource].since:
            lists[resource] = ListPosition(floor=after, since=after)
        return lists[resource]

    def checkpoint(self) -> Checkpoint:
        """Return a checkpoint that saves every position as it stands."""
        repositories = {}
        for repository, lists in self._positions.items():
            saved_lists = {
                resource: [position.floor, position.since, position.etag, position.done]
                for resource, position in lists.items()
            }
            repositories[repository] = [self._names[repository], saved_lists]
        return Checkpoint({"known": self.known, "repositories": repositories})
