"""List, create and delete wings and rooms."""

from collections.abc import Sequence

from memcastle.model.drawers import Deleted, Room, Wing
from memcastle.model.errors import InvalidInput, NotFound
from memcastle.model.names import check_name, is_uuid
from memcastle.model.text import did_you_mean, storable
from memcastle.services.context import Context
from memcastle.services.wing_references import find_wing


class Wings:
    """The wings of a palace, which hold its rooms. A wing goes by its name or its id."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def list(self) -> Sequence[Wing]:
        """Return every wing, with how many rooms and drawers it has."""
        return self._context.readable_palace().hierarchy.wings()

    def get(self, wing: str) -> Wing:
        """Return a wing, or raise `NotFound`."""
        return find_wing(self._context, wing)

    def create(self, wing: str, description: str | None = None) -> tuple[Wing, bool]:
        """Create a wing unless it exists. Return the wing, and whether it is new."""
        hierarchy = self._context.writable_palace().hierarchy
        name = check_name(wing, "wing")
        if description:
            description = storable(description)
        created = hierarchy.create(name, None, description)
        return self.get(wing), created

    def delete(self, wing: str) -> Deleted:
        """Delete a wing with its rooms, and return how much that was. Its drawers stay in history."""
        hierarchy = self._context.writable_palace().hierarchy
        return hierarchy.delete(self.get(wing).id, None)


class Rooms:
    """The rooms of a palace. A `path` is a room's id or `wing/room`, and an id may stand for either part."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def list(self, wing: str | None = None) -> Sequence[Room]:
        """Return the rooms of a wing, or of all wings."""
        wing_id = None if wing is None else Wings(self._context).get(wing).id
        rooms = self._context.readable_palace().hierarchy.rooms()
        return [room for room in rooms if wing_id is None or room.wing == wing_id]

    def get(self, path: str) -> Room:
        """Return a room, or raise `NotFound`."""
        if is_uuid(path):
            room = path
            rooms = self.list()
        else:
            wing, room = split_path(path, "wing/room")
            rooms = self.list(wing)
        for candidate in rooms:
            if room == candidate.name or room.lower() == candidate.id:
                return candidate
        suggestion = did_you_mean(room, (candidate.name for candidate in rooms))
        raise NotFound(
            "palace::room_not_found", f"there is no room {path!r}", f"{suggestion}See `memcastle room list`."
        )

    def create(self, path: str, description: str | None = None) -> tuple[Room, bool]:
        """Create a room unless it exists, and its wing if need be. Return the room, and whether it is new."""
        wing, room = split_path(path, "wing/room")
        wing, room = names_for(self._context, wing, room)
        hierarchy = self._context.writable_palace().hierarchy
        if description:
            description = storable(description)
        created = hierarchy.create(wing, room, description)
        return self.get(f"{wing}/{room}"), created

    def delete(self, path: str) -> Deleted:
        """Delete a room, and return how much that was. Its drawers stop being current, and stay in history."""
        room = self.get(path)
        return self._context.writable_palace().hierarchy.delete(room.wing, room.id)


def split_path(path: str, form: str) -> list[str]:
    """Split a path into as many parts as `form` has, or raise. The last part keeps any further slashes."""
    slashes = form.count("/")
    parts = path.split("/", slashes)
    if len(parts) <= slashes or not all(parts):
        raise InvalidInput("palace::path_invalid", f"{path!r} is not of the form {form}", f"Write {form}, or an id.")
    return parts


def names_for(context: Context, wing: str, room: str) -> tuple[str, str]:
    """Return the valid names of a place to write in, which need not exist unless it is given by id."""
    wing = Wings(context).get(wing).name if is_uuid(wing) else check_name(wing, "wing")
    room = Rooms(context).get(f"{wing}/{room}").name if is_uuid(room) else check_name(room, "room")
    return wing, room
