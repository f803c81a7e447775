"""How far each list of each repository has been read."""

from dataclasses import dataclass
from typing import Any

from memcastle_sdk import Checkpoint, InvalidCursor


@dataclass
class ListPosition:
    """Everything updated between `floor` and `since` is filed. An empty time means the beginning."""

    floor: str = ""
    since: str = ""
    etag: str = ""
    """Of the reply to asking from `since`, if that reply was the whole list."""
    done: str = ""
    """The time of the last item that was handled, along with all before it."""


class Cursor:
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
                self._positions[repository] = {key: ListPosition(*at) for key, at in lists.items()}
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InvalidCursor("the cursor has the wrong shape") from None

    def position(self, repository: str, name: str, resource: str, after: str) -> ListPosition:
        """Starts afresh after a rename, which changes every URL, and when the run asks for a time
        that does not join up with what is filed."""
        if self._names.get(repository) != name:
            self._names[repository], self._positions[repository] = name, {}
        lists = self._positions[repository]
        if resource not in lists or not lists[resource].floor <= after <= lists[resource].since:
            lists[resource] = ListPosition(after, after)
        return lists[resource]

    def checkpoint(self) -> Checkpoint:
        repositories = {
            repository: [self._names[repository], {key: [*vars(at).values()] for key, at in lists.items()}]
            for repository, lists in self._positions.items()
        }
        return Checkpoint({"known": self.known, "repositories": repositories})
