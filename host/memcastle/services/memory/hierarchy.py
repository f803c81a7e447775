"""Wings and rooms. A path is `wing` or `wing/room`, and an id may stand for either part."""

from collections.abc import Sequence

from memcastle.model.drawers import Deleted, Room, Wing
from memcastle.model.errors import InvalidInput, NotFound
from memcastle.model.names import check_name, is_uuid
from memcastle.model.text import did_you_mean, storable
from memcastle.services.context import Context


class Wings:
    def __init__(self, context: Context) -> None:
        self._context = context

    def list(self) -> Sequence[Wing]:
        return self._context.readable_palace().hierarchy.wings()

    def get(self, wing: str) -> Wing:
        wings = self.list()
        if found := next((each for each in wings if wing == each.name or wing.lower() == each.id), None):
            return found
        suggestion = did_you_mean(wing, (each.name for each in wings))
        raise NotFound(
            "palace::wing_not_found", f"there is no wing {wing!r}", f"{suggestion}See `memcastle wing list`."
        )

    def create(self, wing: str, description: str | None = None) -> tuple[Wing, bool]:
        """The wing, and whether it is new."""
        hierarchy = self._context.writable_palace().hierarchy
        created = hierarchy.create(check_name(wing, "wing"), None, description and storable(description))
        return self.get(wing), created

    def delete(self, wing: str) -> Deleted:
        """Its drawers stop being current, and stay in history."""
        return self._context.writable_palace().hierarchy.delete(self.get(wing).id, None)


class Rooms:
    def __init__(self, context: Context) -> None:
        self._context = context

    def list(self, wing: str | None = None) -> Sequence[Room]:
        wing_id = None if wing is None else Wings(self._context).get(wing).id
        return [room for room in self._context.readable_palace().hierarchy.rooms() if wing_id in (None, room.wing)]

    def get(self, path: str) -> Room:
        wing, room = (None, path) if is_uuid(path) else split_path(path, "wing/room")
        rooms = self.list(wing)
        if found := next((each for each in rooms if room == each.name or room.lower() == each.id), None):
            return found
        suggestion = did_you_mean(room, (each.name for each in rooms))
        raise NotFound(
            "palace::room_not_found", f"there is no room {path!r}", f"{suggestion}See `memcastle room list`."
        )

    def create(self, path: str, description: str | None = None) -> tuple[Room, bool]:
        """The room, and whether it is new. Its wing is created if need be."""
        wing, room = names_for(self._context, *split_path(path, "wing/room"))
        created = self._context.writable_palace().hierarchy.create(wing, room, description and storable(description))
        return self.get(f"{wing}/{room}"), created

    def delete(self, path: str) -> Deleted:
        """Its drawers stop being current, and stay in history."""
        room = self.get(path)
        return self._context.writable_palace().hierarchy.delete(room.wing, room.id)


def split_path(path: str, form: str) -> list[str]:
    parts = path.split("/", form.count("/"))
    if len(parts) <= form.count("/") or not all(parts):
        raise InvalidInput("palace::path_invalid", f"{path!r} is not of the form {form}", f"Write {form}, or an id.")
    return parts


def names_for(context: Context, wing: str, room: str) -> tuple[str, str]:
    """The valid names of a place to write in, which need not exist unless it is given by id."""
    wing = Wings(context).get(wing).name if is_uuid(wing) else check_name(wing, "wing")
    room = Rooms(context).get(f"{wing}/{room}").name if is_uuid(room) else check_name(room, "room")
    return wing, room
