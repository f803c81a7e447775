"""Single drawers. A path is a drawer's id, or `wing/room/name`."""

from collections.abc import Sequence

from memcastle.model import limits
from memcastle.model.drawers import Deleted, Drawer, DrawerSource, History, NewDrawer, Superseded, Written
from memcastle.model.errors import NotFound, invalid
from memcastle.model.links import Duplicates, Graph
from memcastle.model.names import check_name, is_uuid
from memcastle.model.paging import PagedList
from memcastle.model.queries import Filter
from memcastle.model.text import as_texts, mebibytes, storable
from memcastle.services.context import Context, read_limit
from memcastle.services.memory.hierarchy import Rooms, names_for, split_path
from memcastle.services.paging import page_of_drawers


class Drawers:
    def __init__(self, context: Context) -> None:
        self._context = context

    def list(self, room: str | None = None, limit: int = 50, *, cursor: str | None = None) -> PagedList[Drawer]:
        """Return a page of current drawers, newest first. `cursor` is the `next_cursor` of the page before."""
        where = Filter(room=None if room is None else Rooms(self._context).get(room).id)
        return page_of_drawers(self._context.readable_palace(), where, read_limit(limit, 50), cursor)

    def get(self, path: str) -> Drawer:
        drawers = self._context.readable_palace().drawers
        if is_uuid(path):
            found = drawers.get(path.lower())
        else:
            wing, room, name = split_path(storable(path), "wing/room/drawer")
            room_id = Rooms(self._context).get(f"{wing}/{room}").id
            found = drawers.get(name.lower()) if is_uuid(name) else drawers.named(room_id, name)
            found = found if found and found.room == room_id else None
        if found is None:
            raise NotFound("palace::drawer_not_found", f"there is no drawer {path!r}", "See `memcastle drawer list`.")
        return found

    def history(self, path: str) -> History:
        drawer = self.get(path)
        return History(drawer.id, self._context.palace.drawers.versions(drawer.id))

    def duplicates(self, path: str) -> Duplicates:
        """The current drawers that have its text, or nearly. None is ever merged."""
        from memcastle.search.duplicates import similar_to

        drawer, threshold = self.get(path), self._context.config.settings.dedup.near_threshold
        return Duplicates(drawer.id, similar_to(self._context.palace, drawer, threshold))

    def links(self, path: str, *, to: str | None = None, depth: int | None = None, limit: int = 50) -> Graph:
        """Up to `limit` drawers within `depth` links (1 by default), or a shortest path `to` another."""
        from memcastle.search.links import LinkWalk

        if depth is not None and not 1 <= depth <= limits.LINK_DEPTH:
            raise invalid(f"the depth {depth} is out of range", f"Give one from 1 to {limits.LINK_DEPTH}.")
        walk = LinkWalk(self._context.palace, self.get(path), self._context.config.settings.dedup.near_threshold)
        if to is None:
            return walk.neighbourhood(depth or 1, read_limit(limit, 50))
        return walk.path_to(self.get(to), depth or limits.LINK_DEPTH)

    def create(self, path: str, content: str, tags: Sequence[str] = ()) -> Written:
        """At `wing/room`, or at `wing/room/name` to name it."""
        palace = self._context.writable_palace()
        wing, rest = split_path(path, "wing/room")
        room, named, name = rest.partition("/")
        new = NewDrawer(
            *names_for(self._context, wing, room),
            check_content(content),
            DrawerSource("manual"),
            self._context.requested_by,
            check_name(name, "drawer") if named else None,
            tags=[storable(tag) for tag in as_texts(tags)],
        )
        return palace.drawers.write([new])[0]

    def note(
        self, wing: str, room: str, content: str, *, uri: str | None = None, project: str | None = None
    ) -> Written:
        """A note whose place is given. `Castle.note` works that out from a folder."""
        palace, source = self._context.writable_palace(), DrawerSource("note", uri and storable(uri))
        new = NewDrawer(
            *names_for(self._context, wing, room),
            check_content(content),
            source,
            self._context.requested_by,
            project=project and storable(project),
        )
        return palace.drawers.write([new])[0]

    def delete(self, path: str) -> Deleted:
        """It stops being current, and stays in history."""
        self.supersede(path, None)
        return Deleted(wings=0, rooms=0, drawers=1)

    def supersede(self, path: str, content: str | None, tags: Sequence[str] | None = None) -> Superseded:
        """Replace a drawer's text or, with `None`, only end it. The old text stays in history."""
        drawers = self._context.writable_palace().drawers
        replacement = None if content is None else check_content(content)
        return drawers.supersede(
            self.get(path).id,
            replacement,
            self._context.requested_by,
            None if tags is None else [storable(tag) for tag in as_texts(tags)],
        )


def check_content(text: str) -> str:
    if not (text := storable(text)).strip():
        raise invalid("the text is blank, so nothing was saved", "Give it as words, with --file, or on standard input.")
    if len(text.encode()) > limits.NOTE_BYTES:
        raise invalid(
            f"the text is larger than {mebibytes(limits.NOTE_BYTES)}, so nothing was saved",
            "Put it in a file, and mine that.",
        )
    return text
