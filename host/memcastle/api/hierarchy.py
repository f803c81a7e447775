"""The routes for wings, rooms and drawers. An id may stand for any name."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from memcastle.api.common import Client, answer, answer_created, page_headers
from memcastle.api.responses import PAGE, creates
from memcastle.api.schemas.palace import (
    BriefDrawer,
    CreatedRoom,
    CreatedWing,
    Duplicates,
    Graph,
    WingWithRooms,
    Written,
)
from memcastle.arguments import Arguments, LinkQuery
from memcastle.model.drawers import Deleted, Drawer, History, Room, Superseded, Wing
from memcastle.model.names import check_name

router = APIRouter(tags=["palace"])

_ROOM = "/wings/{wing}/rooms/{room}"


class NewPlace(Arguments):
    """A wing or a room to create."""

    name: str
    description: str | None = None


class NewDrawer(Arguments):
    """A drawer to write."""

    content: str
    name: str | None = None
    tags: list[str] = []


class Replacement(Arguments):
    """What takes the place of a drawer."""

    content: str | None = None
    """Left out, the drawer only stops being current."""
    tags: list[str] | None = None


@router.get("/wings", response_model=list[Wing])
def list_wings(castle: Client) -> Response:
    """List the wings."""
    return answer(castle.wings.list())


@router.post("/wings", response_model=CreatedWing, responses=creates(CreatedWing))
def create_wing(castle: Client, new: NewPlace) -> Response:
    """Create a wing, unless there is one of that name."""
    wing, created = castle.wings.create(new.name, new.description)
    return _answer_place(wing, created)


@router.get("/wings/{wing}", response_model=WingWithRooms)
def get_wing(castle: Client, wing: str) -> Response:
    """Show a wing, with its rooms."""
    return answer({"wing": castle.wings.get(wing), "rooms": castle.rooms.list(wing)})


@router.delete("/wings/{wing}", response_model=Deleted)
def delete_wing(castle: Client, wing: str) -> Response:
    """Delete a wing. Its drawers stay in history."""
    return answer(castle.wings.delete(wing))


@router.get("/wings/{wing}/rooms", response_model=list[Room])
def list_rooms(castle: Client, wing: str) -> Response:
    """List a wing's rooms."""
    return answer(castle.rooms.list(wing))


@router.post("/wings/{wing}/rooms", response_model=CreatedRoom, responses=creates(CreatedRoom))
def create_room(castle: Client, wing: str, new: NewPlace) -> Response:
    """Create a room, unless the wing has one of that name."""
    name = check_name(new.name, "room")
    room, created = castle.rooms.create(f"{wing}/{name}", new.description)
    return _answer_place(room, created)


@router.get(_ROOM, response_model=Room)
def get_room(castle: Client, wing: str, room: str) -> Response:
    """Show a room."""
    return answer(castle.rooms.get(f"{wing}/{room}"))


@router.delete(_ROOM, response_model=Deleted)
def delete_room(castle: Client, wing: str, room: str) -> Response:
    """Delete a room. Its drawers stay in history."""
    return answer(castle.rooms.delete(f"{wing}/{room}"))


@router.get(f"{_ROOM}/drawers", response_model=list[BriefDrawer], responses=PAGE)
def list_drawers(
    castle: Client, wing: str, room: str, limit: Annotated[int, Query(ge=0)] = 50, cursor: str | None = None
) -> Response:
    """List a room's drawers, a page at a time."""
    drawers = castle.drawers.list(f"{wing}/{room}", limit, cursor=cursor)
    return answer([drawer.brief() for drawer in drawers], headers=page_headers(drawers))


@router.post(f"{_ROOM}/drawers", response_model=Written, responses=creates(Written))
def create_drawer(castle: Client, wing: str, room: str, new: NewDrawer) -> Response:
    """Write a drawer, unless the room already holds the same text."""
    path = f"{wing}/{room}"
    if new.name is not None:
        path += f"/{new.name}"
    written = castle.drawers.create(path, new.content, new.tags)
    return answer_created(written, is_new=written.created)


@router.get(f"{_ROOM}/drawers/{{name:path}}", response_model=Drawer)
def get_named_drawer(castle: Client, wing: str, room: str, name: str) -> Response:
    """Show a drawer, by its name in a room."""
    return answer(castle.drawers.get(f"{wing}/{room}/{name}"))


@router.delete(f"{_ROOM}/drawers/{{name:path}}", response_model=Deleted)
def delete_drawer(castle: Client, wing: str, room: str, name: str) -> Response:
    """Delete a drawer. It stays in history."""
    return answer(castle.drawers.delete(f"{wing}/{room}/{name}"))


@router.get("/drawers/{id}", response_model=Drawer)
def get_drawer(castle: Client, id: str) -> Response:
    """Show a drawer, by its id."""
    return answer(castle.drawers.get(id))


@router.get("/drawers/{id}/history", response_model=History)
def get_history(castle: Client, id: str) -> Response:
    """List every version of a drawer, oldest first."""
    return answer(castle.drawers.history(id))


@router.get("/drawers/{id}/duplicates", response_model=Duplicates)
def get_duplicates(castle: Client, id: str) -> Response:
    """List the drawers that have a drawer's text, or nearly."""
    return answer(castle.drawers.duplicates(id))


@router.get("/drawers/{id}/links", response_model=Graph)
def get_links(castle: Client, id: str, query: Annotated[LinkQuery, Query()]) -> Response:
    """Show what a drawer is linked to or, with `to`, a shortest path to another."""
    return answer(castle.drawers.links(id, **query.model_dump()))


@router.post("/drawers/{id}/supersede", response_model=Superseded)
def supersede_drawer(castle: Client, id: str, new: Replacement) -> Response:
    """Replace a drawer with a new version. The old one stays in history."""
    return answer(castle.drawers.supersede(id, new.content, new.tags))


def _answer_place(place: Wing | Room, created: bool) -> Response:
    return answer_created({"created": created, **place.to_json()}, is_new=created)
