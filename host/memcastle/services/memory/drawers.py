"""Read and write single drawers."""

from collections.abc import Sequence

from memcastle.model import limits
from memcastle.model.drawers import Deleted, Drawer, DrawerSource, History, NewDrawer, Superseded, Written
from memcastle.model.errors import Conflict, NotFound, invalid
from memcastle.model.ids import is_short_id, short_id
from memcastle.model.links import Duplicates, Graph
from memcastle.model.names import check_name, is_uuid
from memcastle.model.paging import PagedList
from memcastle.model.queries import Filter
from memcastle.model.text import as_texts, mebibytes, storable
from memcastle.palace.optional import SHORT_IDS
from memcastle.services.context import Context, read_limit
from memcastle.services.memory.hierarchy import Rooms, names_for, split_path
from memcastle.services.paging import page_of_drawers
from memcastle.services.short_ids import drawer_by_short_id, shown_id


class Drawers:
    """The drawers of a palace, one at a time. A `path` is a drawer's id, its short id, or `wing/room/name`."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def list(self, room: str | None = None, limit: int = 50, *, cursor: str | None = None) -> PagedList[Drawer]:
        """Return a page of current drawers, newest first.

        `room` is `wing/room` or a room's id. `cursor` is the `next_cursor` of the page before.
        """
        room_id = None if room is None else Rooms(self._context).get(room).id
        return page_of_drawers(self._context.readable_palace(), Filter(room=room_id), read_limit(limit, 50), cursor)

    def shown_id(self, id: str) -> str:
        """Return an id as a person is to see it: short, unless the backend can only find a drawer by its whole id."""
        return shown_id(self._context.palace, id)

    def get(self, path: str) -> Drawer:
        """Return a drawer, or raise `NotFound`.

        An id finds any version. A name finds the current drawer of that name, or else the last one to have had it.
        """
        drawers = self._context.readable_palace().drawers
        if is_uuid(path):
            found = drawers.get(path.lower())
        elif is_short_id(path):
            found = drawer_by_short_id(self._context.palace, path)
        else:
            wing, room, name = split_path(storable(path), "wing/room/drawer")
            room_id = Rooms(self._context).get(f"{wing}/{room}").id
            found = drawers.get(name.lower()) if is_uuid(name) else drawers.named(room_id, name)
            if found is None and is_short_id(name) and SHORT_IDS.find(self._context.palace):
                found = drawer_by_short_id(self._context.palace, name)
            if found and found.room != room_id:
                found = None
        if found is None:
            raise NotFound("palace::drawer_not_found", f"there is no drawer {path!r}", "See `memcastle drawer list`.")
        return found

    def get_editable(self, path: str) -> Drawer:
        """Return a drawer that a person may correct with `supersede`, or raise if it was mined or is not current."""
        self._context.writable_palace()
        drawer = self.get(path)
        if drawer.source.origin:
            raise Conflict(
                "palace::drawer_mined",
                f"the drawer {short_id(drawer.id)} was mined from {drawer.source.uri or drawer.source.origin.source}",
                "Change it there and mine again, or add a correction with `memcastle note`.",
            )
        if drawer.valid_to:
            latest = self.history(drawer.id).versions[-1]
            if latest.valid_to:
                help = f"It was deleted. `memcastle drawer history {short_id(drawer.id)}` shows its text."
            else:
                help = f"Run `memcastle drawer edit {short_id(latest.id)}` for the current version."
            raise Conflict("palace::drawer_superseded", f"the drawer {short_id(drawer.id)} is no longer current", help)
        return drawer

    def history(self, path: str) -> History:
        """Return every version of a drawer, oldest first."""
        drawer = self.get(path)
        return History(drawer.id, self._context.palace.drawers.versions(drawer.id))

    def duplicates(self, path: str) -> Duplicates:
        """Return the current drawers that have a drawer's text, or nearly. None is ever merged."""
        from memcastle.search.duplicates import similar_to  # Spares other commands its start-up time.

        drawer = self.get(path)
        threshold = self._context.config.settings.dedup.near_threshold
        return Duplicates(drawer.id, similar_to(self._context.palace, drawer, threshold))

    def links(self, path: str, *, to: str | None = None, depth: int | None = None, limit: int = 50) -> Graph:
        """Return the graph of up to `limit` drawers within `depth` links of a drawer (1 by default).

        With `to`, return a shortest path to that drawer instead, of at most `depth` links if that is given.
        """
        from memcastle.search.links import LinkWalk  # Spares other commands its start-up time.

        if depth is not None and not 1 <= depth <= limits.LINK_DEPTH:
            raise invalid(f"the depth {depth} is out of range", f"Give one from 1 to {limits.LINK_DEPTH}.")
        walk = LinkWalk(self._context.palace, self.get(path), self._context.config.settings.dedup.near_threshold)
        if to is None:
            return walk.neighbourhood(depth or 1, read_limit(limit, 50, most=limits.LINKED_DRAWERS))
        return walk.path_to(self.get(to), depth or limits.LINK_DEPTH)

    def create(self, path: str, content: str, tags: Sequence[str] = ()) -> Written:
        """Write a drawer at `wing/room`, or at `wing/room/name` to name it.

        The wing and the room are created if need be. Text that the room already holds is not stored twice.
        """
        palace = self._context.writable_palace()
        wing, rest = split_path(path, "wing/room")
        room, slash, name = rest.partition("/")
        wing, room = names_for(self._context, wing, room)
        new = NewDrawer(
            wing=wing,
            room=room,
            content=check_content(content),
            source=DrawerSource("manual"),
            requested_by=self._context.requested_by,
            name=check_name(name, "drawer") if slash else None,
            tags=[storable(tag) for tag in as_texts(tags)],
        )
        return palace.drawers.write([new])[0]

    def note(
        self, wing: str, room: str, content: str, *, uri: str | None = None, project: str | None = None
    ) -> Written:
        """Write a note in a given wing and room. `Castle.note` works those out from a folder.

        `uri` says where it was written, and `project` which project it belongs to.
        """
        palace = self._context.writable_palace()
        wing, room = names_for(self._context, wing, room)
        new = NewDrawer(
            wing=wing,
            room=room,
            content=check_content(content),
            source=DrawerSource("note", None if uri is None else storable(uri)),
            requested_by=self._context.requested_by,
            project=None if project is None else storable(project),
        )
        return palace.drawers.write([new])[0]

    def delete(self, path: str) -> Deleted:
        """Delete a drawer. It stops being current, and stays in history."""
        self.supersede(path, None)
        return Deleted(wings=0, rooms=0, drawers=1)

    def supersede(self, path: str, content: str | None, tags: Sequence[str] | None = None) -> Superseded:
        """Replace a drawer's text or, with `None`, only end it. The old text stays in history.

        The replacement has the old drawer's tags, unless `tags` are given.
        """
        drawers = self._context.writable_palace().drawers
        replacement = None if content is None else check_content(content)
        drawer = self.get(path)
        new_tags = None if tags is None else [storable(tag) for tag in as_texts(tags)]
        return drawers.supersede(drawer.id, replacement, self._context.requested_by, new_tags)


def check_content(text: str) -> str:
    """Return a drawer's text in a form that can be stored, or raise if it is blank or too large."""
    text = storable(text)
    if not text.strip():
        raise invalid("the text is blank, so nothing was saved", "Give it as words, with --file, or on standard input.")
    if len(text.encode()) > limits.NOTE_BYTES:
        raise invalid(
            f"the text is larger than {mebibytes(limits.NOTE_BYTES)}, so nothing was saved",
            "Put it in a file, and mine that.",
        )
    return text
