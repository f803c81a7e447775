"""Wings, rooms and drawers. An id may stand for any name."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from memcastle.api.common import Client, answer, answer_made, page_headers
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
from memcastle.arguments import Arguments, Linking
from memcastle.model.drawers import Deleted, Drawer, History, Room, Superseded, Wing
from memcastle.model.names import check_name

router = APIRouter(tags=["palace"])

_ROOM = "/wings/{wing}/rooms/{room}"


class NewPlace(Arguments):
    name: str
    description: str | None = None


class NewDrawer(Arguments):
    content: str
    name: str | None = None
    tags: list[str] = []


class Replacement(Arguments):
    content: str | None = None
    """Left out, the drawer only stops being current."""
    tags: list[str] | None = None


@router.get("/wings", response_model=list[Wing])
def list_wings(castle: Client) -> Response:
    return answer(castle.wings.list())


@router.post("/wings", response_model=CreatedWing, responses=creates(CreatedWing))
def create_wing(castle: Client, new: NewPlace) -> Response:
    return _made(*castle.wings.create(new.name, new.description))


@router.get("/wings/{wing}", response_model=WingWithRooms)
def get_wing(castle: Client, wing: str) -> Response:
    return answer({"wing": castle.wings.get(wing), "rooms": castle.rooms.list(wing)})


@router.delete("/wings/{wing}", response_model=Deleted)
def delete_wing(castle: Client, wing: str) -> Response:
    """Its drawers stay in history."""
    return answer(castle.wings.delete(wing))


@router.get("/wings/{wing}/rooms", response_model=list[Room])
def list_rooms(castle: Client, wing: str) -> Response:
    return answer(castle.rooms.list(wing))


@router.post("/wings/{wing}/rooms", response_model=CreatedRoom, responses=creates(CreatedRoom))
def create_room(castle: Client, wing: str, new: NewPlace) -> Response:
    return _made(*castle.rooms.create(f"{wing}/{check_name(new.name, 'room')}", new.description))


@router.get(_ROOM, response_model=Room)
def get_room(castle: Client, wing: str, room: str) -> Response:
    return answer(castle.rooms.get(f"{wing}/{room}"))


@router.delete(_ROOM, response_model=Deleted)
def delete_room(castle: Client, wing: str, room: str) -> Response:
    return answer(castle.rooms.delete(f"{wing}/{room}"))


@router.get(f"{_ROOM}/drawers", response_model=list[BriefDrawer], responses=PAGE)
def list_drawers(
    castle: Client, wing: str, room: str, limit: Annotated[int, Query(ge=0)] = 50, cursor: str | None = None
) -> Response:
    drawers = castle.drawers.list(f"{wing}/{room}", limit, cursor=cursor)
    return answer([drawer.brief() for drawer in drawers], headers=page_headers(drawers))


@router.post(f"{_ROOM}/drawers", response_model=Written, responses=creates(Written))
def create_drawer(castle: Client, wing: str, room: str, new: NewDrawer) -> Response:
    path = f"{wing}/{room}" + ("" if new.name is None else f"/{new.name}")
    written = castle.drawers.create(path, new.content, new.tags)
    return answer_made(written, is_new=written.created)


@router.get(f"{_ROOM}/drawers/{{name:path}}", response_model=Drawer)
def get_named_drawer(castle: Client, wing: str, room: str, name: str) -> Response:
    return answer(castle.drawers.get(f"{wing}/{room}/{name}"))


@router.delete(f"{_ROOM}/drawers/{{name:path}}", response_model=Deleted)
def delete_drawer(castle: Client, wing: str, room: str, name: str) -> Response:
    return answer(castle.drawers.delete(f"{wing}/{room}/{name}"))


@router.get("/drawers/{id}", response_model=Drawer)
def get_drawer(castle: Client, id: str) -> Response:
    return answer(castle.drawers.get(id))


@router.get("/drawers/{id}/history", response_model=History)
def get_history(castle: Client, id: str) -> Response:
    return answer(castle.drawers.history(id))


@router.get("/drawers/{id}/duplicates", response_model=Duplicates)
def get_duplicates(castle: Client, id: str) -> Response:
    return answer(castle.drawers.duplicates(id))


@router.get("/drawers/{id}/links", response_model=Graph)
def get_links(castle: Client, id: str, asked: Annotated[Linking, Query()]) -> Response:
    """`nodes`, `edges` and `truncated`."""
    return answer(castle.drawers.links(id, **asked.model_dump()))


@router.post("/drawers/{id}/supersede", response_model=Superseded)
def supersede_drawer(castle: Client, id: str, new: Replacement) -> Response:
    return answer(castle.drawers.supersede(id, new.content, new.tags))


def _made(place: Wing | Room, created: bool) -> Response:
    return answer_made({"created": created, **place.to_json()}, is_new=created)
