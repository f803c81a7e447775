"""Walk the palace: its wings, the rooms of a wing, and the drawers of a room."""

from collections.abc import Sequence

from starlette.responses import Response

from memcastle.model.drawers import Room, Wing
from memcastle.model.paging import PagedList, offset_of, page_at
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit

_PLACES_PER_PAGE = 60
_DRAWERS_PER_PAGE = 50

pages = Pages()


@pages.get("palace")
def palace(visit: Visit) -> Response:
    """Show a page of the level that the address names with `wing` and `room`."""
    castle = visit.castle
    wing_name = visit.query.optional("wing")
    room_name = visit.query.optional("room")
    cursor = visit.query.optional("cursor")
    if wing_name is None:
        wings = castle.wings.list()
        return visit.render("palace.html", wing=None, room=None, wings=wings, listed=_page_of(wings, cursor))
    wing = castle.wings.get(wing_name)
    if room_name is None:
        return visit.render("palace.html", wing=wing, room=None, listed=_page_of(castle.rooms.list(wing.id), cursor))
    room = castle.rooms.get(f"{wing.id}/{room_name}")
    drawers = castle.drawers.list(room.id, _DRAWERS_PER_PAGE, cursor=cursor)
    return visit.render("palace.html", wing=wing, room=room, listed=drawers)


def _page_of(places: Sequence[Wing | Room], cursor: str | None) -> PagedList[Wing | Room]:
    offset = offset_of(cursor)
    return page_at(list(places[offset:]), offset, _PLACES_PER_PAGE)
